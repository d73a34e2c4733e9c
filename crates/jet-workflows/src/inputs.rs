//! The inputs of a workflow that asks one question about any number of them.

use std::path::Path;

use jet_core::Setting;
use jet_formats::{Input, ReadOptions, Sample, has_files_as_rows, unless_dash};

use crate::answerer::Answerer;
use crate::error::{Result, ensure};
use crate::job::Job;

pub(crate) struct Inputs<'a> {
    job: &'a Job,
    pub paths: Vec<&'a Path>,
    adjust: &'a dyn Fn(&mut ReadOptions),
    /// Those whose rows are files, until their turn. A file of rows is opened only then, since there
    /// may be more than can be open at once.
    folders: Vec<Option<Input>>,
    /// Each one's part of the job's sample.
    samples: Vec<Option<Sample>>,
    admits_images: bool,
    pub has_images: bool,
    pub unread_files: u64,
}

impl<'a> Inputs<'a> {
    /// With the answerer that suits them. They are read as the job's settings say, and as `adjust` does.
    pub fn with_answerer(
        job: &'a Job,
        paths: &'a [impl AsRef<Path>],
        adjust: &'a dyn Fn(&mut ReadOptions),
    ) -> Result<(Self, Answerer)> {
        let paths: Vec<_> = paths.iter().map(AsRef::as_ref).collect();
        let (folders, samples) = (Vec::new(), vec![job.sample(); paths.len()]);
        let (admits_images, has_images, unread_files) = (true, false, 0);
        let mut inputs =
            Self { job, paths, adjust, folders, samples, admits_images, has_images, unread_files };
        let shares_sample = job.sample().filter(|_| inputs.paths.len() > 1);
        ensure!(
            shares_sample.is_none() || inputs.can_be_reread(),
            Setting::Sample,
            " counts the rows of several inputs first, so none of them can be a pipe"
        );
        let of_rows = if job.multimodal || !job.image_column.is_empty() { (0, 1) } else { (1, 0) };
        let mut files = (0, 0);
        for (index, path) in inputs.paths.iter().enumerate() {
            let options = inputs.options(index)?;
            let folder =
                has_files_as_rows(path, &options).then(|| Input::open(Some(path), options));
            let folder = folder.transpose()?;
            let (texts, images) = folder.as_ref().map_or(of_rows, Input::texts_and_images);
            files = (files.0 + texts, files.1 + images);
            inputs.folders.push(folder);
        }
        let answerer = job.answerer(files)?;
        inputs.admits_images = job.admits_images(&answerer, files)?;
        inputs.has_images = inputs.admits_images && files.1 > 0;
        for folder in inputs.folders.iter_mut().flatten() {
            if !inputs.admits_images {
                folder.leave_out_images();
            }
            inputs.unread_files += folder.unread_files();
        }
        shares_sample.into_iter().try_for_each(|sample| inputs.share_out(sample))?;
        Ok((inputs, answerer))
    }

    /// Gives each input as many rows as a sample of them all takes from it.
    fn share_out(&mut self, sample: Sample) -> Result<()> {
        self.samples.fill(None);
        // An input that cannot be read fails in its turn.
        let rows = |index| self.reread(index).into_iter().flatten().flatten().map(move |_| index);
        let all = (0..self.paths.len())
            .flat_map(rows)
            .map(|it| self.job.monitor.check_cancelled().map(|()| it));
        let (drawn, _) = sample.draw(all)?;
        for (index, part) in self.samples.iter_mut().enumerate() {
            let rows =
                drawn.partition_point(|&it| it <= index) - drawn.partition_point(|&it| it < index);
            *part = Some(Sample {
                rows: rows as u64,
                seed: sample.seed.wrapping_add(1 + index as u64),
            });
        }
        Ok(())
    }

    fn options(&self, index: usize) -> Result<ReadOptions> {
        let path = self.paths[index];
        let name = unless_dash(path).map(|it| it.display().to_string());
        let mut options =
            ReadOptions { name, sample: self.samples[index], ..self.job.unlabelled_options(path)? };
        (self.adjust)(&mut options);
        Ok(options)
    }

    /// For an input's turn.
    pub fn open(&mut self, index: usize) -> Result<Input> {
        let Some(mut folder) = self.folders[index].take() else {
            return Ok(Input::open(unless_dash(self.paths[index]), self.options(index)?)?);
        };
        folder.options.sample = self.samples[index];
        Ok(folder)
    }

    pub fn can_be_reread(&self) -> bool {
        self.paths.iter().all(|path| can_be_reread(path))
    }

    /// The same rows ahead of that turn.
    pub fn reread(&self, index: usize) -> Result<Input> {
        reread(self.paths[index], self.options(index)?, self.admits_images)
    }

    /// None for a stream.
    pub fn lengths(&self) -> Vec<Option<u64>> {
        let of_file =
            |path| unless_dash(path)?.metadata().ok().filter(|it| it.is_file()).map(|it| it.len());
        let length = |(path, folder): (&&'a Path, &Option<Input>)| {
            folder.as_ref().map_or_else(|| of_file(path), Input::length)
        };
        self.paths.iter().zip(&self.folders).map(length).collect()
    }
}

pub(crate) fn can_be_reread(path: &Path) -> bool {
    unless_dash(path).is_some_and(|path| path.is_file() || path.is_dir())
}

/// Opens an input once more, without repeating its notes and warnings.
pub(crate) fn reread(path: &Path, mut options: ReadOptions, admits_images: bool) -> Result<Input> {
    options.notify.0 = std::sync::Arc::new(drop);
    let mut input = Input::open(Some(path), options)?;
    if !admits_images {
        input.leave_out_images();
    }
    Ok(input)
}
