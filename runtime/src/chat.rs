//! Turns messages into a prompt, by the model's own chat template.

use std::collections::BTreeSet;

use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use minijinja::{Environment, ErrorKind};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::error::quoted;
use crate::{Error, Result, Tokenizer};

/// Some templates build a control token from the role.
const ROLES: [&str; 5] = ["system", "developer", "user", "assistant", "tool"];
/// Steps of a template, which is a program from outside.
const FUEL: u64 = 10_000_000;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Message {
    pub role: String,
    pub content: String,
}

/// A Jinja template, as transformers reads it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ChatTemplate {
    pub source: String,
    pub bos_token: String,
    pub eos_token: String,
}

impl Message {
    pub fn new(role: &str, content: &str) -> Self {
        Self { role: role.to_owned(), content: content.to_owned() }
    }
}

impl ChatTemplate {
    /// The ids up to where the assistant's answer starts. A message that spells a control token
    /// stays text, so it cannot end its turn and speak as another.
    pub(crate) fn encode(&self, messages: &[Message], tokenizer: &Tokenizer) -> Result<Vec<u32>> {
        if let Some(odd) = messages.iter().find(|message| !ROLES.contains(&&*message.role)) {
            let (role, roles) = (quoted(&odd.role), ROLES.join(", "));
            return Err(Error::refused(format!("the role {role} is not one of {roles}")));
        }
        let texts = messages.iter().map(|message| &message.content).chain([&self.source]);
        let used: BTreeSet<char> = texts.flat_map(|text| text.chars()).collect();
        let cut = ('\u{fdd0}'..=char::MAX).find(|mark| !used.contains(mark)).unwrap_or_default();
        let encode = |text: &str| -> Result<Vec<u32>> {
            let pieces = text.split(cut).map(|piece| tokenizer.encode_exactly(piece));
            Ok(pieces.collect::<Result<Vec<_>>>()?.concat())
        };
        let controls = tokenizer.control_tokens()?;
        let defuse = |Message { role, content }: &Message| {
            let mut defused = String::new();
            for (at, letter) in content.char_indices() {
                let is_control = controls.values().any(|token| content[at..].starts_with(token));
                defused.extend([letter].into_iter().chain(is_control.then_some(cut)));
            }
            match encode(&defused)?.iter().find_map(|id| controls.get(id)) {
                Some(token) => Err(Error::refused(format!(
                    "a message holds the control token {}",
                    quoted(token)
                ))),
                None => Ok(Message::new(role, &defused)),
            }
        };
        let text = self.render(&messages.iter().map(defuse).collect::<Result<Vec<_>>>()?);
        encode(&text.map_err(|cause| Error::refused(format!("the chat template failed: {cause}")))?)
    }

    fn render(&self, messages: &[Message]) -> Result<String, minijinja::Error> {
        let mut jinja = Environment::new();
        jinja.set_syntax(SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).build()?);
        jinja.set_fuel(Some(FUEL));
        jinja.set_unknown_method_callback(minijinja_contrib::pycompat::unknown_method_callback);
        jinja.add_function("raise_exception", |cause: String| {
            Err::<String, _>(minijinja::Error::new(ErrorKind::InvalidOperation, cause))
        });
        let Self { source, bos_token, eos_token } = self;
        let context = json!({
            "messages": messages, "add_generation_prompt": true, "tools": null, "documents": null,
            "bos_token": bos_token, "eos_token": eos_token,
        });
        jinja.render_str(source, Serde(&context))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn render(source: &str) -> Result<String, String> {
        let template =
            ChatTemplate { source: source.into(), bos_token: "<s>".into(), ..Default::default() };
        template
            .render(&[Message::new("user", " a <b> {{ 1 }} ")])
            .map_err(|cause| cause.to_string())
    }

    #[test]
    fn a_template_has_the_whitespace_and_methods_of_transformers() {
        let source = "{{ bos_token }}\n  {% for m in messages %}\n[{{ m['role'].upper() }}]\
            {{ m.content.strip() }}\n  {% endfor %}\n{% if add_generation_prompt %}>{% endif %}";
        assert_eq!(render(source).unwrap(), "<s>\n[USER]a <b> {{ 1 }}\n>");
    }

    #[test]
    fn a_template_that_fails_or_never_ends_is_an_error() {
        assert!(
            render("{{ raise_exception('roles must alternate') }}")
                .unwrap_err()
                .contains("alternate")
        );
        let endless =
            "{% for a in range(9999) %}{% for b in range(9999) %}{% endfor %}{% endfor %}";
        assert!(render(endless).unwrap_err().contains("fuel"));
    }
}
