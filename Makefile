MRHOST := target/release/mrhost
LAYERS := $(notdir $(patsubst %/Cargo.toml,%,$(wildcard host/*/Cargo.toml)))
PLUGINS := $(notdir $(patsubst %/Cargo.toml,%,$(wildcard plugins/*/Cargo.toml)))
# These come with mrhost, which finds them by name in the folder share/ beside or above it.
STANDARD := decontaminate dedup dedup-lines extract grep language quality sort wordcount
# Builds packages of the workspace as components, with a toolchain that has the wasm target.
COMPONENTS = toolchain=$$(tools/wasm-toolchain) && PATH="$$toolchain:$$PATH" \
	$(MRHOST) build . --out-dir $(1) -- --locked --profile plugin --target-dir target/wasm
# Unit tests need each crate compiled again, which for these takes minutes unless they are left unoptimised.
UNOPTIMISED := $(foreach crate,mrhost $(addprefix mrhost-,engine formats guests storage tables),\
	--config profile.release.package.$(crate).opt-level=0)

.PHONY: demo build host guests test interop bench dist wheel

demo: build
	$(MRHOST) run wordcount samples/text

host:
	cargo build --locked --release --bins --examples

build: host
	$(call COMPONENTS,target/plugins) $(addprefix -p ,$(PLUGINS))
	rm -rf target/share && mkdir -p target/share/mrhost/plugins
	cp $(STANDARD:%=target/plugins/%.wasm) target/share/mrhost/plugins

guests: host
	$(call COMPONENTS,target/guests) -p mrhost-test-guests --examples

test: build guests
	cargo test --locked --release --lib $(UNOPTIMISED)
	cargo test --locked --release --test '*'
	cargo test --locked --release --doc
	cargo test --locked --workspace $(addprefix --exclude mrhost-,$(LAYERS) fuzz test-guests) --exclude mrhost

interop: build guests
	"$$(tools/python-env)/pytest" $(TESTS)

bench: build guests
	$(call COMPONENTS,target/guests) -p mrhost-bench-jobs --examples
	PYTHONPATH=tools "$$(tools/python-env)/python" -m bench $(CASES)

dist: build
	tools/dist

wheel: build
	"$$(tools/python-env)/hatchling" build --target wheel --directory target/wheels
