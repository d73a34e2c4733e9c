//! The settings that all workflows share, and the steps that each begins with.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use jet_core::wire::{self, Mode};
use jet_core::{Question, Request, Setting, phrase};
use jet_engine::{Engine, EngineConfig};
use jet_formats::{
    Columns, Confinement, Delimiter, Encoding, Header, ImageLoader, Input, InputFormat,
    LabelColumn, Outputs, Questions, Quotes, ReadOptions, Replacing, Sample, Split, files_of,
    first_requests, unless_dash,
};

use crate::answerer::Answerer;
use crate::error::{Context, Result, ensure};
use crate::monitor::Monitor;
use crate::server::Server;
use crate::shortcuts::Shortcuts;

/// The engine's default model reads text only.
const DEFAULT_VISION_MODEL: &str = "smolvlm-256m";

/// A model, and a way to read rows. Its methods are the workflows.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Job {
    /// Each workflow loads its model from this. With [`Engine::config`], they all share one.
    pub engine: EngineConfig,
    /// What is asked about every row. With none, each row is a whole request, or else is asked the
    /// profile's questions.
    pub questions: Option<Questions>,
    /// How an input is divided into rows; by default its extension says.
    pub input_format: Option<InputFormat>,
    /// Divides text into rows whatever its format. A folder's rows are then those inside its files.
    pub split: Option<Split>,
    /// A workbook's sheet, by name or by number from 1; by default the only one that has rows.
    pub sheet: Option<String>,
    /// The encoding of an input with no byte-order mark; by default it is detected.
    pub input_encoding: Option<&'static Encoding>,
    /// The columns or JSON fields that the model sees; by default all that have no other job.
    pub state_columns: Vec<String>,
    /// The columns of labels; by default those that are named after the questions.
    pub label_column: Vec<LabelColumn>,
    /// The column that gives each row's `request_id`.
    pub id_column: Option<String>,
    /// The columns of image paths or data URLs.
    pub image_column: Vec<String>,
    /// Whether the input is a table of Jet's answers that a person has corrected, which are the labels.
    pub corrected: bool,
    /// The character between a table's cells; by default it is detected.
    pub delimiter: Option<Delimiter>,
    /// How a table's cells are quoted.
    pub quotes: Quotes,
    /// The line of a table that names its columns; by default it is detected.
    pub header_line: Option<u64>,
    /// Whether a table has no header, so that its columns are called 1, 2 and so on.
    pub no_header: bool,
    /// Whether rows may name images.
    pub multimodal: bool,
    /// The most rows that are read.
    pub limit: Option<u64>,
    /// Only so many rows are used, in their order. The engine's `seed` draws them evenly at random.
    pub sample: Option<u64>,
    /// Whether an output may replace a file that is not Jet's own finished output of the same kind.
    pub overwrite: bool,
    /// Hears of progress and warnings, and can cancel.
    pub monitor: Monitor,
    /// The only folders below which files are read.
    #[doc(hidden)]
    pub confinement: Option<Confinement>,
    /// Whether each file is one row, as in a folder.
    #[doc(hidden)]
    pub whole_files: bool,
    /// What answers, in place of an engine that is loaded for each workflow.
    running: Option<Answerer>,
    questions_file: Option<PathBuf>,
    /// Whether a column that has a question's id as its name is a column like any other.
    has_arbitrary_ids: bool,
}

impl Job {
    /// A job with no questions yet.
    pub fn new(engine: EngineConfig) -> Self {
        Self { engine, ..Self::default() }
    }

    /// Has the `jet serve` at `url` answer for `ask`, `filter`, `rank`, `judge` and `responses`. Its
    /// settings replace the engine's, but for the seed.
    pub fn on_server(self, url: &str, api_key: Option<&str>) -> Result<Self> {
        let server = Server::connect(url, api_key)?;
        let engine = server.settings.config()?.seed(self.engine.seed);
        Ok(Self { engine, running: Some(Answerer::Server(server)), ..self })
    }

    /// A job for the same workflows, on an engine whose queue and cache it shares.
    #[doc(hidden)]
    pub fn on_engine(engine: Arc<Engine>) -> Self {
        Self { engine: engine.config(), running: Some(Answerer::Engine(engine)), ..Self::default() }
    }

    /// Adds a question to ask about every row.
    #[must_use]
    pub fn question(mut self, id: impl Into<String>, question: Question) -> Self {
        self.questions.get_or_insert_default().insert(id.into(), question);
        self
    }

    /// Asks just this question, as `q`. A column of that name is not taken for its labels.
    #[must_use]
    pub fn only_question(self, question: Question) -> Self {
        Self { questions: None, has_arbitrary_ids: true, ..self }.question("q", question)
    }

    /// Takes the questions from a JSON file, which no output may then replace.
    pub fn read_questions(self, path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let questions = File::open(path).and_then(jet_formats::read_questions);
        let questions = Some(questions.context(|| Setting::Questions.cannot_use(path))?);
        Ok(Self { questions, questions_file: Some(path.into()), ..self })
    }

    /// Whether any setting means that an input is divided into rows.
    #[doc(hidden)]
    pub fn describes_rows(&self) -> bool {
        self.split.is_some() || self.describes_format()
    }

    fn describes_format(&self) -> bool {
        (self.input_format, self.delimiter, self.quotes, self.header()) != Default::default()
            || Columns { corrected: false, ..self.columns() } != Columns::default()
    }

    fn columns(&self) -> Columns {
        Columns {
            state: self.state_columns.clone(),
            labels: self.label_column.clone(),
            id: self.id_column.clone(),
            images: self.image_column.clone(),
            corrected: self.corrected,
            group: None,
        }
    }

    pub(crate) fn sample(&self) -> Option<Sample> {
        self.sample.map(|rows| Sample { rows, seed: self.engine.seed })
    }

    /// Tells the monitor of the shortcuts that suit the job's settings, among those that its workflow has.
    pub(crate) fn offer(&self, agreement: bool, estimate: bool) {
        let EngineConfig { windows, max_state_tokens, profile, .. } = &self.engine;
        let has_heads = profile.as_ref().is_some_and(|it| it.has_heads());
        let is_own = self.running.is_none();
        self.monitor.offer(Shortcuts {
            agreement: agreement && is_own && windows.is_none() && !has_heads && !self.multimodal,
            estimate,
            sample: self.limit.or(self.sample).is_none(),
            truncation: is_own && windows.or(*max_state_tokens).is_none(),
            ..Shortcuts::default()
        });
    }

    fn header(&self) -> Header {
        let otherwise = if self.no_header { Header::Absent } else { Header::Detect };
        self.header_line.map_or(otherwise, Header::OnLine)
    }

    /// Gives the means to claim outputs, none of which may be a file that is `read` or that the job names.
    #[doc(hidden)]
    pub fn outputs_apart_from<'a>(&self, read: impl IntoIterator<Item = &'a Path>) -> Outputs {
        let EngineConfig {
            model,
            template,
            model_path,
            mmproj_path,
            chat_template,
            calibration,
            ..
        } = &self.engine;
        // These may be paths. The default model's name never is, even if a folder is called so.
        let model = Some(model).filter(|&name| *name != EngineConfig::auto().model);
        let names = template.iter().chain(model).map(PathBuf::from);
        let paths = [model_path, mmproj_path, chat_template, calibration, &self.questions_file];
        let paths = paths.into_iter().flatten().cloned().chain(names);
        let in_use = read.into_iter().flat_map(files_of).chain(paths).collect();
        let limit = self
            .limit
            .map(|it| (Setting::Limit, it))
            .or(self.sample.map(|it| (Setting::Sample, it)));
        Outputs { in_use, replacing: Replacing { overwrite: self.overwrite, limit } }
    }

    /// The same job with its profile in memory. It refuses a profile that could answer no row.
    pub(crate) fn with_profile_read(&self) -> Result<Self> {
        let mut job = self.clone();
        if let Some(profile) = job.engine.read_profile()? {
            let mut questions = job.questions.iter().flat_map(Questions::values);
            let checked = questions.try_for_each(|question| profile.check_question(question));
            checked.map_err(|error| job.engine.blame_profile(error))?;
        }
        Ok(job)
    }

    /// The same, with the profile's questions if it has none and the `input` brings none.
    pub(crate) fn for_input(&self, input: &Path) -> Result<Self> {
        let mut job = self.with_profile_read()?;
        let Some(profile) = job.engine.profile.clone().filter(|_| job.questions.is_none()) else {
            return Ok(job);
        };
        let format = job.input_format.or(InputFormat::of_path(input));
        let is_json = matches!(format, None | Some(InputFormat::Json | InputFormat::Jsonl));
        let may_be_requests =
            is_json || (format == Some(InputFormat::Lines) && job.input_format.is_none());
        let has_other_flags = Job { input_format: None, ..job.clone() }.describes_rows()
            || job.corrected
            || job.sheet.is_some();
        let has_requests =
            || first_requests(input).is_some_and(|rows| rows.contains("\"questions\""));
        let are_states = !may_be_requests
            || has_other_flags
            || input.is_dir()
            || (input.is_file() && !has_requests());
        if let Some(asked) = profile.asked().filter(|_| are_states) {
            let mut seen = profile.columns.iter().flat_map(|columns| columns.names());
            job.has_arbitrary_ids = seen.any(|name| asked.contains_key(name));
            job.questions = Some(asked);
        }
        Ok(job)
    }

    /// `usual` is the format of an input whose name tells none.
    pub(crate) fn read_options(&self, path: &Path, usual: InputFormat) -> Result<ReadOptions> {
        self.monitor.check_cancelled()?;
        if let Some(questions) = &self.questions {
            let mut request = Request::new("");
            request.questions.clone_from(questions);
            wire::validate(&request)?;
        }
        ensure!(
            !path.is_dir() || !self.describes_format(),
            format!("the rows of the folder {} are its files", path.display()),
            ", or their lines or paragraphs, so it has no format and no columns",
        );
        ensure!(
            self.split.is_none() || self.input_format.is_none(),
            Setting::InputFormat,
            " cannot be given for text that is split into lines, paragraphs or records"
        );
        ensure!(
            self.limit.is_none() || self.sample.is_none(),
            Setting::Limit,
            " takes the first rows and ",
            Setting::Sample,
            " random ones; give one of them"
        );
        // Requests are often kept in a .txt file, and plain lines mean nothing without questions.
        let may_be_requests =
            || first_requests(path).is_none_or(|it| it.is_empty() || it.contains('{'));
        let by_extension = InputFormat::of_path(path).filter(|&format| {
            self.questions.is_some() || format != InputFormat::Lines || !may_be_requests()
        });
        let implied = match by_extension {
            None | Some(InputFormat::Lines) if self.delimiter.is_some() => Some(InputFormat::Csv),
            format => format,
        };
        let format =
            self.split.as_ref().map(|_| InputFormat::Lines).or(self.input_format).or(implied);
        Ok(ReadOptions {
            format: format.unwrap_or(usual),
            is_format_given: self.input_format.is_some(),
            may_be_table: format.is_none() && self.questions.is_some(),
            split: self.split.clone(),
            sheet: self.sheet.clone(),
            has_chosen_ids: !self.has_arbitrary_ids,
            questions: self.questions.clone(),
            encoding: self.input_encoding,
            columns: self.columns(),
            delimiter: self.delimiter,
            quotes: self.quotes,
            header: self.header(),
            limit: self.limit,
            sample: self.sample(),
            takes_any_length: self.engine.windows.or(self.engine.max_state_tokens).is_some(),
            profile_columns: self.engine.profile.as_ref().and_then(|it| it.columns.clone()),
            confinement: self.confinement.clone(),
            whole_files: self.whole_files,
            notify: self.monitor.notify.clone(),
            ..ReadOptions::requests(if self.multimodal { Mode::Multimodal } else { Mode::Text })
        })
    }

    /// Opens an input as the job's settings say, and as `adjust` does.
    pub(crate) fn open(&self, path: &Path, adjust: impl FnOnce(&mut ReadOptions)) -> Result<Input> {
        let mut options = self.read_options(path, InputFormat::Jsonl)?;
        adjust(&mut options);
        Ok(Input::open(unless_dash(path), options)?)
    }

    pub(crate) fn image_loader(&self, input: &Input) -> ImageLoader {
        ImageLoader::with_folder(input.folder(), self.engine.image_limits())
            .confined(self.confinement.clone())
    }

    /// The same as `answerer`, for work that no server can do.
    pub(crate) fn load_engine(&self, files: (usize, usize)) -> Result<Arc<Engine>> {
        self.answerer(files)?.engine().cloned()
    }

    /// For so many files of text and of images. Unless one is running, it loads an engine.
    pub(crate) fn answerer(&self, (texts, images): (usize, usize)) -> Result<Answerer> {
        self.monitor.check_cancelled()?;
        let has_images = self.multimodal || images > 0;
        match self.running.clone() {
            Some(Answerer::Server(mut server)) => {
                server.counts_images = has_images;
                return Ok(Answerer::Server(server));
            }
            Some(engine) => return Ok(engine),
            None => {}
        }
        let mut config = self.engine.clone();
        // A few images among texts, as a project's logo is, do not choose the model.
        if self.multimodal || images > texts {
            config = config.default_model(DEFAULT_VISION_MODEL);
        }
        if has_images {
            config.want_vision();
        }
        // The default for images is too weak to be given texts unasked, and the one for text would
        // leave most of the files out.
        ensure!(
            !config.leaves_model_open() || texts == 0 || images <= texts,
            "{images} of the files are images and {texts} text, and no default model judges both \
             well. ",
            Setting::Model.set_to(DEFAULT_VISION_MODEL),
            " judges them all, and ",
            Setting::Model.set_to(&self.engine.model),
            " only the text",
        );
        Ok(Answerer::Engine(Engine::load(config)?.into()))
    }

    /// Whether the images among so many files can be judged. With nothing else, they must be.
    pub(crate) fn admits_images(
        &self,
        answerer: &Answerer,
        (texts, images): (usize, usize),
    ) -> Result<bool> {
        if images == 0 || answerer.takes_images() {
            return Ok(true);
        }
        let (model, other) = (answerer.model_id(), Setting::Model.set_to("smolvlm-500m"));
        let remedy = phrase!("; a model such as ", other, " reads images");
        ensure!(texts > 0, "{model} reads only text", remedy);
        let fact = format!("{model} reads only text, so {images} of the files are not judged");
        self.monitor.warn(phrase!(fact, remedy));
        Ok(false)
    }
}
