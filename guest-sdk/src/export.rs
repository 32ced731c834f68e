//! The macro that makes types the roles of a component.

/// Makes a crate a plugin, by naming the function or type that plays each of its roles.
///
/// The roles are `mapper`, `combiner`, `partitioner` and `reducer`, in any order, and all are optional.
/// A job with several inputs names a mapper for each: `mapper: { emp: employees, dept: departments }`.
/// A plugin of several stages names only the function that builds its [`Pipeline`](crate::Pipeline):
/// `export!(pipeline: name)`.
#[macro_export]
macro_rules! export {
    (pipeline: $build:expr $(,)?) => {
        const _: () = {
            const MRHOST_GRAPH: fn() -> &'static $crate::__private::Graph = || $crate::__private::Graph::once($build);
            $crate::__export!(pipeline_role::export_pipeline, pipeline, {
                fn describe() -> String { guard(|| Ok(MRHOST_GRAPH().describe())) }
            });
            $crate::__export!(mapper_role::export_mapper, mapper, {
                fn describe() -> String { guard(|| MRHOST_GRAPH().describe_mapper()) }
                fn run() { guard(|| MRHOST_GRAPH().run_mapper()) }
            });
            $crate::__export_combiner!(|| MRHOST_GRAPH().start_combiner());
            $crate::__export_partitioner!(|| MRHOST_GRAPH().start_partitioner());
            $crate::__export!(reducer_role::export_reducer, reducer, {
                fn describe() -> String { guard(|| MRHOST_GRAPH().describe_reducer()) }
                fn run() { guard(|| MRHOST_GRAPH().run_reducer()) }
            });
            let _ = MRHOST_GRAPH;
        };
    };
    ($($roles:tt)*) => {
        $crate::__export_roles!([$($roles)*] $($roles)*);
    };
}

/// Exports each role in turn. The brackets hold all of them, where the mapper looks for its combiner.
#[doc(hidden)]
#[macro_export]
macro_rules! __export_roles {
    ($all:tt) => {};
    ($all:tt mapper: { $($name:ident: $mapper:ty),+ $(,)? } $(, $($rest:tt)*)?) => {
        $crate::__export_mappers!($all $(stringify!($name) => $mapper),+);
        $crate::__export_roles!($all $($($rest)*)?);
    };
    ($all:tt mapper: $mapper:ty $(, $($rest:tt)*)?) => {
        $crate::__export_mappers!($all "" => $mapper);
        $crate::__export_roles!($all $($($rest)*)?);
    };
    ($all:tt combiner: $combiner:ty $(, $($rest:tt)*)?) => {
        $crate::__export_combiner!(|| ::std::result::Result::Ok($crate::__private::start_combiner::<$combiner>()));
        $crate::__export_roles!($all $($($rest)*)?);
    };
    ($all:tt partitioner: $partitioner:ty $(, $($rest:tt)*)?) => {
        $crate::__export_partitioner!(|| ::std::result::Result::Ok($crate::__private::start_partitioner::<$partitioner>()));
        $crate::__export_roles!($all $($($rest)*)?);
    };
    ($all:tt reducer: $reducer:ty $(, $($rest:tt)*)?) => {
        const _: () = {
            const DESCRIBE: fn() -> String = $crate::__private::describe_reducer::<$reducer>;
            $crate::__export!(reducer_role::export_reducer, reducer, {
                fn describe() -> String { guard(|| Ok(DESCRIBE())) }
                fn run() { guard($crate::__private::run_reducer::<$reducer>) }
            });
            $crate::__private::needs_no_side::<$reducer>();
            let _ = DESCRIBE;
        };
        $crate::__export_roles!($all $($($rest)*)?);
    };
    ($($other:tt)*) => {
        compile_error!("export! takes roles and their functions, as in export!(mapper: split, reducer: sum); \
            the roles are mapper, combiner, partitioner and reducer, or else pipeline alone");
    };
}

/// The `Option<Folder>` for the combiner among some roles.
#[doc(hidden)]
#[macro_export]
macro_rules! __folder {
    (combiner: $combiner:ty $(, $($rest:tt)*)?) => {
        ::std::option::Option::Some($crate::__private::Folder::of::<$combiner>())
    };
    ($role:ident: { $($mappers:tt)* }, $($rest:tt)*) => { $crate::__folder!($($rest)*) };
    ($role:ident: { $($mappers:tt)* }) => { ::std::option::Option::None };
    ($role:ident: $other:ty, $($rest:tt)*) => { $crate::__folder!($($rest)*) };
    ($($none:tt)*) => { ::std::option::Option::None };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __export_mappers {
    ([$($all:tt)*] $($name:expr => $mapper:ty),+) => {
        const _: () = {
            const MAPPERS: &[$crate::__private::NamedMapper] =
                &[$($crate::__private::NamedMapper::of::<$mapper>($name)),+];
            $crate::__export!(mapper_role::export_mapper, mapper, {
                fn describe() -> String { guard(|| Ok($crate::__private::describe_mappers(MAPPERS))) }
                fn run() { guard(|| $crate::__private::run_mappers(MAPPERS, $crate::__folder!($($all)*))) }
            });
            $($crate::__private::needs_no_side::<$mapper>();)+
            let _ = MAPPERS;
        };
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __export_combiner {
    ($start:expr) => {
        $crate::__export!(combiner_role::export_combiner, combiner, state: CombinerCalls = $start, {
            fn describe() -> String { with_state(|role| Ok(role.describe())) }
            fn fold(slots: Vec<u32>, values: Vec<u8>) { with_state(|role| role.fold(&slots, &values)) }
            fn drain() { with_state(|role| role.drain()) }
            fn finish() { with_state(|role| role.finish()) }
        });
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __export_partitioner {
    ($start:expr) => {
        $crate::__export!(partitioner_role::export_partitioner, partitioner, state: PartitionerCalls = $start, {
            fn describe() -> String { with_state(|role| Ok(role.describe())) }
            fn partition(batch: Vec<u8>) { with_state(|role| role.partition(&batch)) }
            fn finish() { with_state(|role| role.finish()) }
        });
    };
}

/// Exports an interface, on wasm. With `state`, its calls share a role that is started on first use.
#[doc(hidden)]
#[macro_export]
macro_rules! __export {
    ($module:ident::$export:ident, $interface:ident, state: $calls:ident = $start:expr, { $($body:tt)* }) => {
        const _: () = {
            type MrhostRole = ::std::boxed::Box<dyn $crate::__private::$calls>;
            const MRHOST_START: fn() -> $crate::Result<MrhostRole> = $start;
            #[cfg(target_family = "wasm")]
            fn with_state<T>(call: impl FnOnce(&mut MrhostRole) -> $crate::Result<T>) -> T {
                ::std::thread_local!(static STATE: ::std::cell::RefCell<MrhostRole> =
                    ::std::cell::RefCell::new($crate::__private::guard(MRHOST_START)));
                $crate::__private::guard(|| STATE.with_borrow_mut(call))
            }
            $crate::__export!($module::$export, $interface, { $($body)* });
            let _ = MRHOST_START;
        };
    };
    ($module:ident::$export:ident, $interface:ident, { $($body:tt)* }) => {
        #[cfg(target_family = "wasm")]
        #[allow(unsafe_code, unused_imports)]
        const _: () = {
            use $crate::__private::guard;
            struct MrhostGuest;
            impl $crate::__private::$module::exports::mrhost::plugin::$interface::Guest for MrhostGuest {
                $($body)*
            }
            $crate::__private::$module::$export!(MrhostGuest with_types_in $crate::__private::$module);
        };
    };
}
