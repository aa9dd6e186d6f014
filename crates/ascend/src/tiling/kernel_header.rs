//! The header that gives a kernel the same structs, with the padding written out.

use std::collections::{BTreeMap, HashSet};

use kernsmith_runtime::Template;
use serde::Serialize;
use serde_json::json;

use super::layout::Element;
use super::{Field, Struct, Tiling};
use crate::Result;

/// A field or a run of padding.
#[derive(Serialize)]
struct Member {
    kind: String,
    name: String,
    shape: Vec<usize>,
}

impl Tiling {
    /// A C++ header for the kernel's side: each struct with its loader, and static assertions of every offset and
    /// size. `GET_TILING_DATA` loads the struct that [`get`](Self::get) finds for `loaded`. With `None` it loads
    /// the [default](Self::default_struct), and is left out if there is none.
    pub fn kernel_header(&self, loaded: Option<&str>) -> Result<String> {
        let loaded = loaded.map(|name| self.get(name)).transpose()?.or_else(|| self.default_struct().ok());
        self.render(loaded, false)
    }

    /// Outside replay, the toolkit's header is included only if a field needs it.
    pub(crate) fn render(&self, loaded: Option<&Struct>, for_replay: bool) -> Result<String> {
        let fields = self.structs.iter().flat_map(Struct::fields).filter(|it| it.element == Element::Library);
        let library: BTreeMap<_, _> =
            fields.map(|field| (field.type_name(), field.size() / field.count().unwrap_or(1))).collect();
        let structs = self.structs.iter().map(|it| {
 json!({"name": global(it.name()), "layout": it, "alignment": it.alignment, "members": members(it)}) });
        let context = json!({
            "guard": self.structs.last().map(|it| global(it.name())),
            "layout": self.layout,
            "alignment": self.layout.alignment(),
            "needs_toolkit": for_replay || !library.is_empty(),
            "library": library.into_iter().collect::<Vec<_>>(),
            "structs": structs.collect::<Vec<_>>(),
            "loaded": loaded.map(|it| global(it.name())),
        });
        let template = Template::new("tiling_data.h.j2", include_str!("tiling_data.h.j2"))?;
        Ok(template.render(context)?.text().to_owned())
    }
}

/// The name of a struct outside its namespace.
fn global(name: &str) -> String {
    name.replace("::", "_")
}

fn members(owner: &Struct) -> Vec<Member> {
    let names: HashSet<_> = owner.fields().iter().map(Field::name).collect();
    let padding = |start: usize, end: usize| {
        let mut name = format!("padding{start}");
        while names.contains(name.as_str()) {
            name.push('_');
        }
        Member { kind: "uint8_t".to_owned(), name, shape: vec![end - start] }
    };
    let (mut members, mut end) = (Vec::new(), 0);
    for field in owner.fields() {
        if end < field.offset() {
            members.push(padding(end, field.offset()));
        }
        // A field with the name of a type hides that type.
        let is_hidden = names.contains(field.type_name());
        let kind = format!("{}{}", if is_hidden { "::" } else { "" }, global(field.type_name()));
        members.push(Member { kind, name: field.name().to_owned(), shape: field.shape().to_vec() });
        end = field.offset() + field.size();
    }
    // With no member a struct takes a byte. With an array of no elements, g++ and clang give it none.
    if end < owner.size() || members.is_empty() {
        members.push(padding(end, owner.size()));
    }
    members
}
