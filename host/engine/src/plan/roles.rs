//! Chooses the roles of a stage, and checks that their types fit.

use super::parameters::Parameters;
use super::settings::{MOST_REDUCERS, StageSettings};
use super::stage::{RoleName, Stage};
use mrhost_base::error::{ErrorKind, OrError, Result, fail};
use mrhost_base::types::Pair;
use mrhost_formats::FormatName;
use mrhost_guests::guest::{Role, RoleKind};
use mrhost_guests::plugin::Loader;

#[derive(Clone)]
pub struct Chosen {
    pub name: RoleName,
    pub role: Role,
}

/// The roles of a stage, before they are checked.
struct Roles {
    mapper: Option<Chosen>,
    combiner: Option<Chosen>,
    partitioner: Option<Chosen>,
    reducer: Option<Chosen>,
}

/// Makes the stage that `settings` describe. `name` is its name if the plugin is a pipeline, and `incoming`
/// the types of the first dataset that it reads.
pub fn stage(
    settings: &StageSettings,
    name: Option<&str>,
    incoming: Option<&Pair>,
    loader: &mut Loader,
    parameters: &mut Parameters,
) -> Result<Stage<Chosen>> {
    let plugin = settings.plugin.name();
    let mut choose = |kind| choose(settings, name, kind, loader);
    let mut roles = Roles {
        mapper: choose(RoleKind::Mapper)?,
        combiner: if settings.no_combiner { None } else { choose(RoleKind::Combiner)? },
        partitioner: choose(RoleKind::Partitioner)?,
        reducer: choose(RoleKind::Reducer)?,
    };
    let reducers = roles.reducers(settings, loader.control.limits.max_reducers)?;
    let all = [&roles.mapper, &roles.combiner, &roles.partitioner, &roles.reducer];
    let parameters = parameters.values(all.into_iter().filter_map(role))?;
    let draws_random = all.into_iter().flatten().any(|chosen| chosen.role.draws_random);
    let shuffled = roles.shuffled(name, &plugin, incoming)?;
    if reducers == 0 {
        roles = Roles { mapper: roles.mapper, combiner: None, partitioner: None, reducer: None };
    }
    roles.check_types(&shuffled)?;
    Ok(Stage {
        name: name.unwrap_or(&plugin).into(),
        output: role(&roles.reducer)
            .map_or_else(|| shuffled.pair.clone(), |reducer| reducer.description.emits()),
        output_format: roles.output_format(&plugin)?,
        plugin,
        is_of_pipeline: name.is_some(),
        reads: Vec::new(),
        side: Vec::new(),
        mapper: roles.mapper,
        combiner: roles.combiner,
        partitioner: roles.partitioner.filter(|_| reducers > 1),
        reducer: roles.reducer,
        shuffled: shuffled.pair,
        reducers,
        total_order: settings.total_order,
        parameters,
        draws_random,
        table: None,
        functions: Vec::new(),
    })
}

fn role(chosen: &Option<Chosen>) -> Option<&Role> {
    chosen.as_ref().map(|chosen| &chosen.role)
}

/// The role from the plugin that its flag names, or else from the stage's own.
fn choose(
    settings: &StageSettings,
    stage: Option<&str>,
    kind: RoleKind,
    loader: &mut Loader,
) -> Result<Option<Chosen>> {
    let flagged = settings.role(kind);
    let code = flagged.unwrap_or(&settings.plugin);
    let mut find = |kind| -> Result<Option<Chosen>> {
        let name = RoleName { code: code.clone(), stage: stage.map(String::from), kind };
        Ok(name.find(loader)?.map(|role| Chosen { name, role }))
    };
    let mut chosen = find(kind)?;
    if kind == RoleKind::Combiner && chosen.is_none() {
        chosen =
            find(RoleKind::Reducer)?.filter(|reducer| flagged.is_some() || reducer.role.description.combines);
    }
    if chosen.is_none() && flagged.is_some() {
        fail!(Call, "{} has no {}; `mrhost inspect` shows what it has", code.name(), kind.name());
    }
    Ok(chosen)
}

/// The pairs that go through the shuffle, and which role says so.
struct Shuffled {
    pair: Pair,
    source: String,
}

impl Shuffled {
    fn check(&self, role: &Role, verb: &str, other: &Pair) -> Result<()> {
        let Self { pair, source } = self;
        if let Some(difference) = pair.difference(other) {
            fail!(Call, "the types do not fit: {difference}\n  {source} {pair}\n  {role} {verb} {other}");
        }
        Ok(())
    }
}

impl Roles {
    fn reducers(&self, settings: &StageSettings, most: u32) -> Result<u32> {
        let most = most.min(MOST_REDUCERS);
        let mut roles = [&self.partitioner, &self.reducer, &self.mapper].into_iter().filter_map(role);
        let declared = roles.find_map(|role| role.description.reducers);
        let reducers = settings.reducers.or(declared).unwrap_or(1);
        if settings.reducers.is_none() && reducers > most {
            let name = settings.plugin.name();
            fail!(
                Limit,
                "{name} asks for {reducers} reducers, more than {most}; use -r, or raise --max-reducers"
            );
        }
        if settings.total_order
            && let Some(partitioner) = role(&self.partitioner)
        {
            fail!(
                Call,
                "--total-order chooses the partitions itself, so it cannot be used with {partitioner}"
            );
        }
        if settings.total_order && reducers == 0 {
            fail!(Call, "--total-order needs reducers, and the job is map-only");
        }
        Ok(reducers)
    }

    fn shuffled(&self, name: Option<&str>, plugin: &str, incoming: Option<&Pair>) -> Result<Shuffled> {
        if let Some(mapper) = role(&self.mapper) {
            let pair = mapper.description.inputs[0].emits.clone();
            return Ok(Shuffled { pair, source: format!("{mapper} emits") });
        }
        if let Some(role) = role(&self.reducer).or(role(&self.partitioner)) {
            return Ok(Shuffled { pair: role.description.takes(), source: format!("{role} takes") });
        }
        match (incoming, name) {
            (Some(pair), _) => Ok(Shuffled { pair: pair.clone(), source: "the stage reads".into() }),
            (None, Some(name)) => {
                fail!(Plugin, "stage `{name}` of {plugin} reads an input, so it needs a mapper")
            }
            (None, None) => fail!(Call, "{plugin} has only a combiner; give the job a mapper with --mapper"),
        }
    }

    fn check_types(&self, shuffled: &Shuffled) -> Result<()> {
        if let Some(mapper) = role(&self.mapper) {
            for input in &mapper.description.inputs {
                shuffled.check(mapper, &format!("for its input `{}` emits", input.name), &input.emits)?;
            }
        }
        for role in [&self.partitioner, &self.reducer].into_iter().filter_map(role) {
            shuffled.check(role, "takes", &role.description.takes())?;
        }
        match role(&self.combiner) {
            Some(combiner) if combiner.kind == RoleKind::Combiner => {
                let combined = Pair { key: shuffled.pair.key.clone(), ..combiner.description.takes() };
                shuffled.check(combiner, "combines", &combined)
            }
            Some(reducer) => {
                shuffled.check(reducer, "as the combiner takes", &reducer.description.takes())?;
                shuffled.check(reducer, "as the combiner emits", &reducer.description.emits())
            }
            None => Ok(()),
        }
    }

    /// The format that the last role declares.
    fn output_format(&self, plugin: &str) -> Result<FormatName> {
        let declared = match role(&self.reducer) {
            Some(reducer) => reducer.description.output_format.as_deref(),
            None => {
                role(&self.mapper).and_then(|mapper| mapper.description.inputs[0].output_format.as_deref())
            }
        };
        let Some(declared) = declared else { return Ok(FormatName::default()) };
        declared.parse().or_error(ErrorKind::Plugin, || format!("{plugin} declares an unknown format"))
    }
}
