//! Knows the config keys, from the schema that we ship.

use serde_json::Value;

pub(super) fn known() -> Vec<String> {
    let schema: Value = serde_json::from_str(include_str!("../../schema.json")).expect("schema.json is JSON");
    schema["properties"].as_object().into_iter().flat_map(|keys| keys.keys().cloned()).collect()
}

/// What to tell the user about `key`, if we do not know it.
pub(super) fn complaint(key: &str) -> Option<String> {
    let likeness = |other: &String| strsim::jaro_winkler(&key.to_lowercase(), &other.to_lowercase());
    let known = known();
    let nearest = known.iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b)))?;
    (!known.iter().any(|other| other == key))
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
