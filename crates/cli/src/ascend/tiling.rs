//! `kernsmith ascend tiling`: a header's layout, its kernel-side header, and values to bytes and back.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail};
use kernsmith::Source;
use kernsmith::ascend::{Error, Field, Role, Struct, Tiling};
use kernsmith_support::file::write_whole;
use serde_json::json;

use super::{HeaderFlags, help};
use crate::destination::check_out;
use crate::options::Options;
use crate::output;

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("action").args(["kernel_header", "encode", "decode"]))]
pub struct Args {
    /// The header, with BEGIN_TILING_DATA_DEF or plain C++ structs
    header: PathBuf,

    #[command(flatten)]
    flags: HeaderFlags,

    /// Give the kernel's side of the structs: a C++ header with loaders and static assertions
    #[arg(long)]
    kernel_header: bool,

    /// Turn a JSON object of field values into bytes, printed in hexadecimal unless --out is given
    #[arg(long, value_name = "VALUES.json")]
    encode: Option<PathBuf>,

    /// Turn a file of tiling bytes into a JSON object of field values
    #[arg(long, value_name = "FILE")]
    decode: Option<PathBuf>,

    /// The struct to encode, decode or load with GET_TILING_DATA, by its name or key [default: the operator's]
    #[arg(long = "struct", value_name = "NAME", requires = "action")]
    name: Option<String>,

    /// Write the header, bytes or values to this file
    #[arg(long, value_name = "FILE", requires = "action")]
    out: Option<PathBuf>,
}

pub fn run(args: Args, options: &Options) -> Result<()> {
    check_out(args.out.as_deref(), [Some(&*args.header), args.encode.as_deref(), args.decode.as_deref()])?;
    let tiling = args.flags.options().read(&args.header)?;
    if args.encode.is_none() && args.decode.is_none() {
        for refusal in tiling.refused() {
            output::note(format_args!("warning: {refusal}{}", help(&refusal).unwrap_or_default()));
        }
    }
    let chosen = || match &args.name {
        Some(name) => Ok(tiling.get(name)?),
        None => tiling.default_struct().map_err(|cause| match cause {
            Error::Invalid { .. } => anyhow!("{cause}\n  = help: choose one with --struct"),
            other => other.into(),
        }),
    };
    // Each result has three forms: for a file, for the terminal and for --json.
    let (bytes, text, document) = if let Some(path) = &args.encode {
        let values: serde_json::Value = serde_json::from_str(Source::from_file(path)?.text())
            .with_context(|| format!("`{}` is not JSON", path.display()))?;
        let chosen = chosen()?;
        let bytes = chosen.encode(values)?;
        let hex: String = bytes.iter().map(|byte| format!("{byte:02x}")).collect();
        let document = json!({"struct": chosen.name(), "size": bytes.len(), "hex": hex});
        (bytes, hex, document.to_string())
    } else if let Some(path) = &args.decode {
        let chosen = chosen()?;
        let values = chosen.decode(&read_bytes(path, chosen)?)?;
        let text = serde_json::to_string_pretty(&values)?;
        (format!("{text}\n").into_bytes(), text, serde_json::to_string(&values)?)
    } else if args.kernel_header {
        let header = tiling.kernel_header(args.name.as_deref())?;
        (header.clone().into_bytes(), header.trim_end().to_owned(), json!({"header": header}).to_string())
    } else if options.json {
        return output::print_json(&tiling);
    } else {
        return output::print_with(|out| table(&tiling, out));
    };
    if let Some(path) = &args.out {
        write_whole(path, |out| out.write_all(&bytes))
            .with_context(|| format!("cannot write `{}`", path.display()))?;
    }
    match (options.json, &args.out) {
        (true, _) => output::print(document),
        (false, None) => output::print(text),
        (false, Some(_)) => Ok(()),
    }
}

/// Reads at most one byte more than the struct has, since the file may be huge or endless.
fn read_bytes(path: &Path, wanted: &Struct) -> Result<Vec<u8>> {
    let (size, mut bytes) = (wanted.size(), Vec::new());
    File::open(path)
        .and_then(|file| file.take(size as u64 + 1).read_to_end(&mut bytes))
        .with_context(|| format!("cannot read `{}`", path.display()))?;
    if bytes.len() > size {
        let length = path.metadata().ok().map(|it| it.len()).filter(|&length| length > size as u64);
        let length = length.map_or("more".to_owned(), |length| length.to_string());
        bail!("`{}` has {size} bytes in this layout, but `{}` has {length}", wanted.name(), path.display());
    }
    Ok(bytes)
}

fn table(tiling: &Tiling, out: &mut dyn Write) -> io::Result<()> {
    let kind = |field: &Field| {
        let dimensions: String = field.shape().iter().map(|count| format!("[{count}]")).collect();
        format!("{}{dimensions}", field.type_name())
    };
    let mut roles: HashMap<&str, Vec<&Role>> = HashMap::new();
    for registration in tiling.registrations() {
        roles.entry(&registration.name).or_default().push(&registration.role);
    }
    for (index, layout) in tiling.structs().iter().enumerate() {
        if index > 0 {
            writeln!(out)?;
        }
        write!(out, "{}: {} bytes, {}", layout.name(), layout.size(), tiling.layout())?;
        for role in roles.get(layout.name()).into_iter().flatten() {
            match role {
                Role::Default { operator, .. } if operator.is_empty() => write!(out, ", default")?,
                Role::Default { operator, .. } => write!(out, ", default of {operator}")?,
                Role::Keyed { operator, tiling_key, .. } => write!(out, ", key {tiling_key} of {operator}")?,
                _ => write!(out, ", nested")?,
            }
        }
        let width = layout.fields().iter().map(|field| kind(field).len()).fold("type".len(), usize::max);
        writeln!(out, "\n  offset    size  {:width$}  field", "type")?;
        for field in layout.fields() {
            writeln!(
                out,
                "{:8}{:8}  {:width$}  {}",
                field.offset(),
                field.size(),
                kind(field),
                field.name()
            )?;
        }
    }
    Ok(())
}
