//! Gives each parameter that a stage declares its value.

use std::collections::BTreeMap;

use mrhost_base::error::{Error, Result, error, excerpt, fail, nearest, slips};
use mrhost_guests::guest::Role;
use mrhost_guests::guest::description::Parameter;

#[derive(Clone)]
pub struct Parameters {
    given: Vec<(String, String)>,
    /// The names that the stages so far have declared.
    pub declared: Vec<String>,
}

impl Parameters {
    pub fn new(given: Vec<(String, String)>) -> Self {
        Self { given, declared: Vec::new() }
    }

    /// The value of each parameter that `roles` declare.
    pub fn values<'r>(&mut self, roles: impl Iterator<Item = &'r Role>) -> Result<BTreeMap<String, String>> {
        let mut values = BTreeMap::new();
        for role in roles {
            for parameter in &role.description.parameters {
                values.insert(parameter.name.clone(), self.value(role, parameter)?);
                if !self.declared.contains(&parameter.name) {
                    self.declared.push(parameter.name.clone());
                }
            }
        }
        Ok(values)
    }

    fn value(&self, role: &Role, parameter: &Parameter) -> Result<String> {
        let name = &parameter.name;
        let given = self.given.iter().rfind(|(other, _)| other == name).map(|(_, text)| text);
        // A generator's size is the user's to choose, since the quota of output follows from it.
        let sizes_input = role.description.inputs.iter().any(|input| input.generates.as_ref() == Some(name));
        let default = parameter.default.as_ref().filter(|_| !sizes_input);
        let text = given.or(default).ok_or_else(|| self.missing(role, parameter))?;
        parameter.normalise(text).ok_or_else(|| {
            let kind = parameter.type_name();
            let help = help(parameter).map(|help| format!(" ({help})")).unwrap_or_default();
            error!(Call, "-D {name}={text}: the value must be of type {kind}{help}")
        })
    }

    fn missing(&self, role: &Role, parameter: &Parameter) -> Error {
        let name = &parameter.name;
        let near = self.given.iter().map(|(other, _)| other).find(|other| slips(other, name) <= 2);
        let hint = near.map(|other| format!("; did you mean `{name}` by `{other}`?")).unwrap_or_default();
        let help = help(parameter).map(|help| format!(": {help}")).unwrap_or_default();
        error!(Call, "{} needs -D {name}=VALUE ({}{help}){hint}", role.path.display(), parameter.type_name())
    }

    /// Fails for a parameter that was given and that no stage has.
    pub fn check_all_are_declared(&self) -> Result<()> {
        if let Some((name, _)) = self.given.iter().find(|(name, _)| !self.declared.contains(name)) {
            fail!(
                Call,
                "no stage has a parameter `{name}`; {}",
                nearest(name, self.declared.iter().map(String::as_str))
            );
        }
        Ok(())
    }
}

fn help(parameter: &Parameter) -> Option<String> {
    (!parameter.help.is_empty()).then(|| excerpt(&parameter.help))
}
