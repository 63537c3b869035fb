//! Knows the config keys, and how people type their values.

use std::sync::LazyLock;

use serde_json::Value;

use super::Config;

static KNOWN: LazyLock<Vec<String>> = LazyLock::new(|| {
    let schema = schemars::schema_for!(Config);
    schema.as_value()["properties"].as_object().into_iter().flat_map(|keys| keys.keys().cloned()).collect()
});

/// What to tell the user about `key`, if we do not know it.
pub(super) fn complaint(key: &str) -> Option<String> {
    let likeness = |other: &String| strsim::jaro_winkler(&key.to_lowercase(), &other.to_lowercase());
    let nearest = KNOWN.iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b)))?;
    (!KNOWN.iter().any(|other| other == key))
        .then(|| format!("unknown key {key:?} is ignored; did you mean {nearest:?}?"))
}

/// Respells values as people type them: `"3"` or `3.0` for 3, one glob for a list, and `" Hardcore"` for a choice.
pub(super) fn loosen(key: &str, value: &mut Value) {
    let number = value.as_f64().or_else(|| value.as_str()?.trim().parse().ok());
    match (key, number) {
        ("runs" | "minDelayMs" | "maxDelayMs", Some(number)) if number.fract() == 0.0 => {
            *value = (number as i64).into()
        }
        ("include" | "exclude", _) if value.is_string() => *value = Value::Array(vec![value.take()]),
        ("mode" | "topLevel" | "disturb" | "runner" | "failOn" | "seed" | "lintRules", _) => plain_choice(value),
        _ => {}
    }
}

fn plain_choice(value: &mut Value) {
    match value {
        Value::String(text) => *text = text.trim().to_lowercase(),
        Value::Object(choices) => choices.values_mut().for_each(plain_choice),
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use schemars::generate::SchemaSettings;

    use super::*;

    #[test]
    fn the_schema_that_we_ship_is_printed_from_the_config() {
        let generator = SchemaSettings::draft07().with(|settings| settings.inline_subschemas = true).into_generator();
        let mut schema = generator.into_root_schema_for::<Config>().to_value();
        for key in schema["properties"].as_object_mut().unwrap().values_mut().flat_map(Value::as_object_mut) {
            key.retain(|word, value| word != "format" && !value.is_null());
        }
        let rules = crate::lint::RULES.map(|rule| rule.advice.id);
        schema["properties"]["lintRules"]["propertyNames"] = serde_json::json!({ "enum": rules });
        let (path, text) = (concat!(env!("CARGO_MANIFEST_DIR"), "/schema.json"), format!("{schema:#}\n"));
        if std::env::var_os("UPDATE_SCHEMA").is_some() {
            std::fs::write(path, &text).unwrap();
        }
        assert!(std::fs::read_to_string(path).unwrap() == text, "run `UPDATE_SCHEMA=1 cargo test --lib schema`");
    }
}
