//! `manifest.json`, formats 1 and 2. Every later version must read it, so nothing here may be renamed or given a new meaning.

use serde::{Deserialize, Serialize};

/// The manifest's name in the folder.
pub const FILE_NAME: &str = "manifest.json";
/// The value of `format`.
pub const FORMAT: &str = "kernsmith-capture";
/// The newest value of `version`. It rises only when an older reader would misread a capture.
pub const VERSION: u64 = 2;
/// Allocations keep their address modulo this.
pub const ALIGNMENT: u64 = 256;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Manifest {
    pub format: String,
    pub version: u64,
    pub made_by: MadeBy,
    pub kernel: String,
    pub source: SourceFiles,
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub shared_bytes: usize,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub cooperative: bool,
    pub arguments: Vec<Argument>,
    pub allocations: Vec<Allocation>,
    pub outcome: Outcome,
}

/// For people; replay does not depend on it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct MadeBy {
    pub kernsmith: String,
    pub device: String,
    pub device_name: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct StoredFile {
    /// Relative to the folder, with `/` between its parts.
    pub path: String,
    pub bytes: u64,
    pub blake3: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SourceFiles {
    /// What the program called the source.
    pub name: String,
    pub file: StoredFile,
    pub headers: Vec<Header>,
    pub defines: Vec<(String, String)>,
    /// In NVRTC's spelling. None names a file.
    pub options: Vec<String>,
    pub exports: Vec<String>,
}

/// The stored sources include a header by the last part of its path.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Header {
    pub file: StoredFile,
    /// How the original source, or one of its macros, spelled it.
    pub included_as: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Argument {
    /// The parameter's name, unless it has none or a macro hides it.
    pub name: Option<String>,
    #[serde(rename = "type")]
    pub type_name: String,
    /// NumPy's name for the value or for what is pointed to, unless that is a struct.
    pub dtype: Option<String>,
    /// The size of the array that was passed, where that is known. It may be a part of its allocation.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub bytes: Option<u64>,
    #[serde(flatten)]
    pub value: Value,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Value {
    Pointer { allocation: usize, offset: u64, writable: bool },
    Null,
    Value { hex: String, pointers: Vec<Pointer> },
}

/// Says that the eight bytes `at` a place are the address of byte `offset` of an allocation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pointer {
    pub at: u64,
    pub allocation: usize,
    pub offset: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Allocation {
    /// The `__device__` or `__constant__` variable that this is.
    pub global: Option<String>,
    pub dtype: Option<String>,
    /// The address modulo [`ALIGNMENT`].
    pub skew: u64,
    pub before: Contents,
    /// Present once the launch has finished.
    pub after: Option<Contents>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Contents {
    pub file: StoredFile,
    pub pointers: Vec<Pointer>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "status", rename_all = "snake_case")]
pub enum Outcome {
    /// The process ended during the launch, or never ran it.
    Unfinished,
    Finished,
    Failed {
        error: String,
    },
}

/// The oldest version that can describe a launch, so that older releases still read all that they would replay rightly.
pub fn version_for(is_cooperative: bool) -> u64 {
    if is_cooperative { 2 } else { 1 }
}

/// The checksum of a stored file.
pub fn checksum(bytes: &[u8]) -> String {
    blake3::hash(bytes).to_string()
}
