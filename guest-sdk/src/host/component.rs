//! The host as a component sees it: the WIT bindings.
#![allow(unsafe_code, missing_docs, clippy::undocumented_unsafe_blocks, clippy::missing_safety_doc)]

mod imports {
    wit_bindgen::generate!({ path: "plugin.wit", world: "imports" });
}

pub(crate) use imports::mrhost::plugin::host::{
    count, emit, folded, log, parameter, property, read, read_file, reject,
};

// A world for each role, so that a component exports only the roles that it has.
macro_rules! role {
    ($module:ident, $world:tt, $export:tt, $path:tt) => {
        pub mod $module {
            wit_bindgen::generate!({
                path: "plugin.wit",
                world: $world,
                pub_export_macro: true,
                export_macro_name: $export,
                default_bindings_module: $path,
            });
        }
    };
}

role!(mapper_role, "mapper-role", "export_mapper", "mrhost_sdk::__private::mapper_role");
role!(combiner_role, "combiner-role", "export_combiner", "mrhost_sdk::__private::combiner_role");
role!(partitioner_role, "partitioner-role", "export_partitioner", "mrhost_sdk::__private::partitioner_role");
role!(pipeline_role, "pipeline-role", "export_pipeline", "mrhost_sdk::__private::pipeline_role");
role!(reducer_role, "reducer-role", "export_reducer", "mrhost_sdk::__private::reducer_role");

/// Runs the body of an export, and tells the host of an error or a panic.
pub fn guard<T>(body: impl FnOnce() -> crate::Result<T>) -> T {
    use imports::mrhost::plugin::host::fail;
    static START: std::sync::Once = std::sync::Once::new();
    START.call_once(|| {
        std::panic::set_hook(Box::new(|panic| fail(&panic.to_string())));
        // With no system, the first hash map seeds all others from an address in the heap. Once a batch has been
        // read, that address depends on its size, and so on how much the host has combined.
        #[cfg(target_os = "unknown")]
        std::hint::black_box(std::hash::RandomState::new());
    });
    let result = body();
    crate::task::flush_counters();
    result.unwrap_or_else(|error| {
        fail(&format!("{error:#}"));
        unreachable!("the host ends an instance that fails")
    })
}
