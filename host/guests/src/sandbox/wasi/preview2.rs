//! WASI 0.2, for components.

use wasmtime::component::types::{ComponentFunc, ComponentItem, Type};
use wasmtime::component::{Component, Linker, Resource, ResourceType, Val};
use wasmtime::{StoreContextMut, bail};

use super::system::{Failure, Open};
use super::{descriptors, streams};
use crate::guest::Fault;
use crate::sandbox::state::State;
use mrhost_base::error::excerpt;

pub(super) type Store<'a> = StoreContextMut<'a, State>;
/// All resources are one type to the host. What one stands for is its [`Open`].
pub(super) type Handle = Resource<Open>;

const PACKAGES: [&str; 6] = ["cli", "clocks", "filesystem", "io", "random", "sockets"];
const MOST_RANDOM_BYTES: u64 = 1 << 20;

/// Whether `import` is an interface of WASI 0.2's command-line world.
pub fn is_standard(import: &str) -> bool {
    let package = import.strip_prefix("wasi:").and_then(|rest| rest.split_once('/'));
    package.is_some_and(|(package, rest)| PACKAGES.contains(&package) && rest.contains("@0.2."))
}

/// Defines each WASI function and resource that `component` imports, with the type that it asks for.
pub fn define(linker: &mut Linker<State>, component: &Component) -> wasmtime::Result<()> {
    let engine = component.engine();
    for (interface, import) in
        component.component_type().imports(engine).filter(|(name, _)| is_standard(name))
    {
        let ComponentItem::ComponentInstance(items) = import.ty else {
            bail!("`{interface}` is no interface")
        };
        let mut instance = linker.instance(interface)?;
        for (name, item) in items.exports(engine) {
            match item.ty {
                ComponentItem::Resource(_) => {
                    instance.resource(name, ResourceType::host::<Open>(), |mut store, handle| {
                        _ = store.data_mut().close(handle);
                        Ok(())
                    })?;
                }
                ComponentItem::ComponentFunc(_) if !streams::define(&mut instance, name)? => {
                    let function = Function::new(interface, name);
                    instance.func_new(name, move |mut store, signature, arguments, results| {
                        let result = function.call(&mut store, &signature, arguments)?;
                        results.iter_mut().zip(result).for_each(|(slot, result)| *slot = result);
                        Ok(())
                    })?;
                }
                _ => {}
            }
        }
    }
    Ok(())
}

struct Function {
    package: String,
    /// Without its resource, if it is a method.
    name: String,
    /// What messages call it.
    title: String,
}

impl Function {
    fn new(interface: &str, name: &str) -> Self {
        Self {
            package: interface.split(['/', '@']).next().unwrap_or_default().into(),
            name: name.rsplit('.').next().unwrap_or_default().into(),
            title: excerpt(format!("`{name}` of {interface}")),
        }
    }

    fn call(
        &self,
        store: &mut Store,
        signature: &ComponentFunc,
        arguments: &[Val],
    ) -> wasmtime::Result<Option<Val>> {
        let handles = take_handles(store, arguments)?;
        let returns = signature.results().next();
        let answer = match self.package.as_str() {
            "wasi:cli" => cli(store, &self.name, arguments),
            "wasi:clocks" => clocks(store, &self.name, arguments, &returns),
            "wasi:filesystem" => descriptors::call(store, &self.name, &handles, arguments),
            "wasi:io" => io(store, &self.name, &handles),
            "wasi:random" => Ok(random(store, &self.name, arguments)),
            _ if self.name == "instance-network" => open(store, Open::Other).map(Some),
            _ => Ok(None),
        };
        let answer = match answer {
            Ok(answer) => answer.or_else(|| denial(returns)),
            Err(Failure::Refused(refusal)) if self.package == "wasi:filesystem" => {
                Some(descriptors::error(refusal))
            }
            Err(Failure::Refused(_)) => denial(returns),
            Err(Failure::Fatal(fault)) => return Err(store.data_mut().end(fault)),
        };
        let denied = || Fault::rule(&format!("it called {}, which the sandbox denies", self.title));
        answer.map(Some).ok_or_else(|| store.data_mut().end(denied()))
    }
}

/// What a function returns, or none if it is denied.
pub(super) type Answer = Result<Option<Val>, Failure>;

/// Taking a borrowed handle is also what gives it back to the guest.
fn take_handles(store: &mut Store, arguments: &[Val]) -> wasmtime::Result<Vec<u32>> {
    let values = arguments.iter().flat_map(|argument| match argument {
        Val::List(items) => &items[..],
        single => std::slice::from_ref(single),
    });
    let mut handles = Vec::new();
    for value in values {
        if let Val::Resource(resource) = value {
            handles.push(resource.try_into_resource::<Open>(&mut *store)?.rep());
        }
    }
    Ok(handles)
}

pub(super) fn open(store: &mut Store, open: Open) -> Result<Val, Failure> {
    let handle = store.data_mut().system.open(open)?;
    resource(store, handle)
}

pub(super) fn resource(store: &mut Store, handle: u32) -> Result<Val, Failure> {
    let resource = Handle::new_own(handle).try_into_resource_any(store);
    Ok(Val::Resource(resource.map_err(|cause| Fault::rule(&cause.to_string()))?))
}

pub(super) fn success(value: impl Into<Option<Val>>) -> Val {
    Val::Result(Ok(value.into().map(Box::new)))
}

pub(super) fn record<const N: usize>(fields: [(&str, Val); N]) -> Val {
    Val::Record(fields.map(|(name, value)| (name.into(), value)).into())
}

pub(super) fn datetime(nanoseconds: u64) -> Val {
    let (seconds, rest) = (nanoseconds / 1_000_000_000, nanoseconds % 1_000_000_000);
    record([("seconds", Val::U64(seconds)), ("nanoseconds", Val::U32(rest as u32))])
}

fn cli(store: &mut Store, name: &str, arguments: &[Val]) -> Answer {
    let invocation = &store.data().system.invocation;
    let text = |text: &String| Val::String(text.clone());
    Ok(Some(match (name, arguments) {
        ("get-stdin", _) => open(store, Open::Input)?,
        ("get-stdout", _) => open(store, Open::Output)?,
        ("get-stderr", _) => open(store, Open::ErrorOutput)?,
        ("get-arguments", _) => Val::List(invocation.arguments.iter().map(text).collect()),
        ("get-environment", _) => {
            let pairs =
                invocation.variables.iter().map(|(name, value)| Val::Tuple(vec![text(name), text(value)]));
            Val::List(pairs.collect())
        }
        ("exit", [Val::Result(outcome)]) => {
            return Err(store.data_mut().exit(outcome.is_err().into()).into());
        }
        ("exit-with-code", &[Val::U8(status)]) => return Err(store.data_mut().exit(status.into()).into()),
        _ => return Ok(None),
    }))
}

fn clocks(store: &mut Store, name: &str, arguments: &[Val], returns: &Option<Type>) -> Answer {
    let now = store.data().system.clock;
    let time = if matches!(returns, Some(Type::U64)) { Val::U64 } else { datetime };
    Ok(Some(match (name, arguments) {
        ("now", _) => time(now),
        ("resolution", _) => time(1),
        ("subscribe-instant", &[Val::U64(instant)]) => open(store, Open::Wait(instant))?,
        ("subscribe-duration", &[Val::U64(duration)]) => {
            open(store, Open::Wait(now.saturating_add(duration)))?
        }
        _ => return Ok(None),
    }))
}

/// All of `wasi:io` but the functions that carry bytes. A stream is always ready.
fn io(store: &mut Store, name: &str, handles: &[u32]) -> Answer {
    let system = &mut store.data_mut().system;
    let deadline = |&handle| if let Ok(Open::Wait(deadline)) = system.get(handle) { *deadline } else { 0 };
    let deadlines: Vec<u64> = handles.iter().map(deadline).collect();
    Ok(Some(match name {
        "subscribe" => open(store, Open::Wait(0))?,
        "check-write" => success(Val::U64(1 << 16)),
        "flush" | "blocking-flush" => success(None),
        // `block` has no result, so its answer is dropped.
        "block" | "ready" => {
            system.wait(&deadlines);
            Val::Bool(true)
        }
        "poll" => {
            system.wait(&deadlines);
            let ready = (0..).zip(deadlines).filter(|(_, deadline)| *deadline <= system.clock);
            Val::List(ready.map(|(index, _)| Val::U32(index)).collect())
        }
        _ => return Ok(None),
    }))
}

fn random(store: &mut Store, name: &str, arguments: &[Val]) -> Option<Val> {
    let random = &mut store.data_mut().session.random;
    match (name, arguments) {
        ("insecure-seed", _) => Some(Val::Tuple([(); 2].map(|()| Val::U64(random.u64(..))).into())),
        (_, []) => Some(Val::U64(random.u64(..))),
        (_, &[Val::U64(count @ ..=MOST_RANDOM_BYTES)]) => {
            Some(Val::List((0..count).map(|_| Val::U8(random.u8(..))).collect()))
        }
        _ => None,
    }
}

/// How a function that returns `returns` says no, if it can.
fn denial(returns: Option<Type>) -> Option<Val> {
    let cause = match returns? {
        Type::Option(_) => return Some(Val::Option(None)),
        Type::Result(result) => match result.err() {
            Some(Type::Enum(codes)) => {
                Some(Val::Enum(codes.names().find(|name| name.starts_with("access"))?.into()))
            }
            Some(Type::Variant(_)) => Some(Val::Variant("closed".into(), None)),
            Some(_) => return None,
            None => None,
        },
        _ => return None,
    };
    Some(Val::Result(Err(cause.map(Box::new))))
}
