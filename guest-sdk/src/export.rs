//! The macro that makes types the roles of a component.

/// Makes a crate a plugin, by naming the type that plays each of its roles.
///
/// The roles are `mapper`, `combiner`, `partitioner` and `reducer`, in any order, and all are optional.
/// A job with several inputs names a mapper for each: `mapper: { emp: Employees, dept: Departments }`.
///
/// ```compile_fail
/// # use mrhost_sdk::prelude::*;
/// #[derive(Default)]
/// struct NotAMapper;
/// export!(mapper: NotAMapper);
/// ```
#[macro_export]
macro_rules! export {
    () => {};
    (mapper: { $($name:ident: $mapper:ty),+ $(,)? } $(, $($rest:tt)*)?) => {
        $crate::__export_mappers!($(stringify!($name) => $mapper),+);
        $crate::export!($($($rest)*)?);
    };
    (mapper: $mapper:ty $(, $($rest:tt)*)?) => {
        $crate::__export_mappers!("" => $mapper);
        $crate::export!($($($rest)*)?);
    };
    (combiner: $combiner:ty $(, $($rest:tt)*)?) => {
        const _: () = {
            type Role = $crate::__private::Folding<$combiner>;
            const _: fn(Role) = drop;
            #[cfg(target_family = "wasm")]
            $crate::__export!(combiner_role::export_combiner, combiner, state: Role = Role::new(), {
                fn describe() -> String { guard(|| Ok(Role::describe())) }
                fn fold(slots: Vec<u32>, values: Vec<u8>) {
                    guard(|| STATE.with_borrow_mut(|role| role.fold(&slots, &values)))
                }
                fn drain() { guard(|| STATE.with_borrow_mut(Role::drain)) }
                fn finish() { guard(|| STATE.with_borrow_mut(Role::finish)) }
            });
        };
        $crate::export!($($($rest)*)?);
    };
    (partitioner: $partitioner:ty $(, $($rest:tt)*)?) => {
        const _: () = {
            type Role = $crate::__private::Partitioning<$partitioner>;
            const _: fn(Role) = drop;
            #[cfg(target_family = "wasm")]
            $crate::__export!(partitioner_role::export_partitioner, partitioner, state: Role = Role::new(), {
                fn describe() -> String { guard(|| Ok(Role::describe())) }
                fn partition(batch: Vec<u8>) { guard(|| STATE.with_borrow_mut(|role| role.partition(&batch))) }
                fn finish() { guard(|| STATE.with_borrow_mut(Role::finish)) }
            });
        };
        $crate::export!($($($rest)*)?);
    };
    (reducer: $reducer:ty $(, $($rest:tt)*)?) => {
        const _: () = {
            const DESCRIBE: fn() -> String = $crate::__private::describe_reducer::<$reducer>;
            #[cfg(target_family = "wasm")]
            $crate::__export!(reducer_role::export_reducer, reducer, {
                fn describe() -> String { guard(|| Ok(DESCRIBE())) }
                fn run() { guard($crate::__private::run_reducer::<$reducer>) }
            });
            let _ = DESCRIBE;
        };
        $crate::export!($($($rest)*)?);
    };
    ($($other:tt)*) => {
        compile_error!("export! takes roles and their types, as in export!(mapper: MyJob, reducer: MyJob); \
            the roles are mapper, combiner, partitioner and reducer");
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __export_mappers {
    ($($name:expr => $mapper:ty),+) => {
        const _: () = {
            const MAPPERS: &[$crate::__private::NamedMapper] =
                &[$($crate::__private::NamedMapper::of::<$mapper>($name)),+];
            #[cfg(target_family = "wasm")]
            $crate::__export!(mapper_role::export_mapper, mapper, {
                fn describe() -> String { guard(|| Ok($crate::__private::describe_mappers(MAPPERS))) }
                fn run() { guard(|| $crate::__private::run_mappers(MAPPERS)) }
            });
            let _ = MAPPERS;
        };
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __export {
    ($module:ident::$export:ident, $interface:ident, $(state: $state:ty = $start:expr,)? { $($body:tt)* }) => {
        #[allow(unsafe_code)]
        const _: () = {
            use $crate::__private::guard;
            $(::std::thread_local!(static STATE: ::std::cell::RefCell<$state> = ::std::cell::RefCell::new($start));)?
            struct MrhostGuest;
            impl $crate::__private::$module::exports::mrhost::plugin::$interface::Guest for MrhostGuest {
                $($body)*
            }
            $crate::__private::$module::$export!(MrhostGuest with_types_in $crate::__private::$module);
        };
    };
}
