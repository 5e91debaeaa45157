//! `--target`, `--cpu` and `--features`, which act as they do in LLVM's `opt`.

use passwright::Pipeline;
use passwright::core::Target;

#[derive(clap::Args)]
#[command(next_help_heading = "Target")]
pub struct TargetOptions {
    /// Replace the module's triple; with `workgroup`, the CPU that will run the kernels
    #[arg(long, alias = "mtriple", value_name = "TRIPLE")]
    target: Option<String>,
    /// Give this CPU to the functions that name none
    #[arg(long, alias = "mcpu")]
    cpu: Option<String>,
    /// Add these features to those of each function
    #[arg(long, alias = "mattr", value_name = "+a,-b", allow_hyphen_values = true)]
    features: Vec<String>,
}

impl TargetOptions {
    pub fn is_given(&self) -> bool {
        self.target.is_some() || self.cpu.is_some() || !self.features.is_empty()
    }

    /// `pipeline`, with this target as the one that it may change to.
    pub fn aim(&self, pipeline: Pipeline) -> Pipeline {
        let pipeline = self.with(|target| pipeline.for_cpu(target.cpu, target.features));
        self.target.iter().fold(pipeline, |pipeline, triple| pipeline.for_target(triple))
    }

    /// Calls `job` with the target that the options name.
    pub fn with<T>(&self, job: impl FnOnce(Target<'_>) -> T) -> T {
        let features = self.features.join(",");
        let mut target = Target::new(self.target.as_deref().unwrap_or_default());
        (target.cpu, target.features) = (self.cpu.as_deref().unwrap_or_default(), &features);
        job(target)
    }
}
