//! The limits on images.

use jet_workflows::EngineConfig;

#[derive(clap::Args)]
#[command(next_help_heading = "Images")]
pub struct ImageFlags {
    /// The most images in one request
    #[arg(long, value_name = "N", default_value_t = EngineConfig::auto().max_images)]
    max_images: usize,

    /// The most bytes in one image file
    #[arg(long, value_name = "N", default_value_t = EngineConfig::auto().max_image_bytes)]
    max_image_bytes: u64,

    /// The most pixels in one image
    #[arg(long, value_name = "N", default_value_t = EngineConfig::auto().max_image_pixels)]
    max_image_pixels: u64,

    /// The most tokens that one image may become; fewer are faster and see less [default: the
    /// profile's, or 512]
    #[arg(long, value_name = "N")]
    image_max_tokens: Option<usize>,
}

impl ImageFlags {
    pub fn apply(&self, config: EngineConfig) -> EngineConfig {
        let mut config = config
            .max_images(self.max_images)
            .max_image_bytes(self.max_image_bytes)
            .max_image_pixels(self.max_image_pixels);
        config.image_max_tokens = self.image_max_tokens;
        config
    }
}
