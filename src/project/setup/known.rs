//! Plans to add known flakes to a config, keeping its order, layout and comments.

use std::path::PathBuf;

use anyhow::Result;
use jsonc_parser::cst::{CstInputValue, CstRootNode};

use super::{Edit, malformed};
use crate::config::KnownFlake;

pub fn plan(config: PathBuf, entries: &[KnownFlake]) -> Result<Edit> {
    Edit::of(config.clone(), |text| with(text.unwrap_or("{}\n"), entries).map_err(|cause| malformed(&config, cause)))
}

fn with(text: &str, entries: &[KnownFlake]) -> Result<String, String> {
    let body = text.trim_start_matches('\u{feff}');
    let root = CstRootNode::parse(body, &Default::default()).map_err(|error| error.to_string())?;
    let list = root.object_value_or_create().and_then(|keys| keys.array_value_or_create("knownFlakes"));
    let list = list.ok_or("\"knownFlakes\" must be an array")?;
    for KnownFlake { test, file, reason, cause } in entries {
        let cause = cause.map(|cause| cause.to_string());
        let fields =
            [("test", Some(test)), ("file", file.as_ref()), ("cause", cause.as_ref()), ("reason", Some(reason))];
        let given =
            fields.into_iter().filter_map(|(key, value)| Some((key.to_owned(), CstInputValue::String(value?.clone()))));
        list.append(CstInputValue::Object(given.collect()));
    }
    Ok(format!("{}{root}", &text[..text.len() - body.len()]))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::Config;

    #[test]
    fn any_title_reads_back_and_the_rest_of_the_file_stays() {
        let test = "a \"b\" \\n \\ \n\t\u{1} // é";
        let entry = KnownFlake { test: test.into(), file: None, reason: "why".into(), cause: None };
        let start = "\u{feff}{\r\n\t// Ours.\r\n\t\"runs\": 3, /* few */";
        for text in [
            format!("{start}\r\n}}\r\n"),
            format!("{start}\r\n\t\"knownFlakes\": [],\r\n}}"),
            "// Empty.\n".into(),
            String::new(),
        ] {
            let written = with(&text, std::slice::from_ref(&entry)).unwrap();
            assert_eq!(Config::parse(&written).unwrap().known_flakes[0].test, test);
            assert!(written.starts_with(start) || !text.starts_with(start), "{written}");
            assert_eq!(written.contains("// Empty."), text.contains("// Empty."));
            assert_eq!(
                written.matches("\r\n").count(),
                if text.contains('\r') { written.matches('\n').count() } else { 0 }
            );
        }
    }
}
