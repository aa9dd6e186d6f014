//! The arguments that name a CUDA source file and say how to compile it.

use std::path::PathBuf;

use kernsmith::{CompileOptions, Source};

#[derive(clap::Args)]
pub struct KernelFile {
    /// A file of CUDA C++
    #[arg(value_name = "FILE.cu")]
    file: PathBuf,

    #[command(flatten)]
    preprocessor: Preprocessor,
}

#[derive(clap::Args)]
pub struct Preprocessor {
    /// Also look for headers in this folder
    #[arg(short = 'I', value_name = "DIR")]
    include_dirs: Vec<PathBuf>,

    /// Define a macro
    #[arg(short = 'D', value_name = "K=V")]
    defines: Vec<String>,
}

impl KernelFile {
    pub fn source(&self) -> kernsmith::Result<Source> {
        Source::from_file(&self.file)
    }

    pub fn options(&self) -> CompileOptions {
        self.preprocessor.options()
    }
}

impl Preprocessor {
    pub fn options(&self) -> CompileOptions {
        let options = self.include_dirs.iter().fold(CompileOptions::new(), CompileOptions::include_dir);
        let defines = self.defines.iter().map(|define| define.split_once('=').unwrap_or((define, "1")));
        defines.fold(options, |options, (name, value)| options.define(name, value))
    }
}
