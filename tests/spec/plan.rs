//! Reads a script into modules to compile and commands to run.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Context, Result, bail};
use cargo_wasm_native::wasm::{self, Interface};
use wasmparser::Payload;
use wast::lexer::Lexer;
use wast::parser::{self, ParseBuffer};
use wast::token::Id;
use wast::{QuoteWat, QuoteWatTest, Wast, WastDirective, WastExecute, WastInvoke};

use crate::expectation::{self, Expectation};
use crate::native::protocol::{Command, Linking};
use crate::skip::{self, Skip};
use crate::{component, folded_try};

#[derive(Default)]
pub struct Plan {
    /// What follows `;; WAST_OPTIONS=` on the first line.
    pub options: String,
    /// Each module's file, binary or text.
    pub modules: Vec<Vec<u8>>,
    pub steps: Vec<Step>,
}

pub struct Step {
    pub line: usize,
    /// Other steps can fail too, but do not count as passed or skipped.
    pub is_assertion: bool,
    pub check: Check,
}

pub enum Check {
    Skipped(Skip),
    Compiles(usize),
    IsRefused(usize),
    Runs(Command, Expectation),
}

pub fn symbol(module: usize) -> String {
    format!("module_{module}")
}

/// The number of a module or an instance, unless it is skipped.
type Slot = Result<usize, Skip>;

/// Things of one kind by their names, with the latest under `None`.
#[derive(Default)]
struct Names(HashMap<Option<String>, Slot>);

impl Names {
    fn define(&mut self, id: Option<Id<'_>>, slot: Slot) {
        self.0.insert(id.map(|id| id.name().into()), slot);
        self.0.insert(None, slot);
    }

    fn get(&self, id: Option<Id<'_>>) -> Result<Slot> {
        let slot = self.0.get(&id.map(|id| id.name().into()));
        slot.copied().context("there is no such module")
    }
}

struct Reader<'a> {
    path: &'a Path,
    plan: Plan,
    line: usize,
    definitions: Names,
    instances: Names,
    /// For each instance, its module.
    instantiated: Vec<usize>,
    registered: HashMap<String, Slot>,
    /// For each module that is made from a component.
    components: HashMap<usize, Interface>,
}

fn lexer(text: &str) -> Lexer<'_> {
    let mut lexer = Lexer::new(text);
    lexer.allow_confusing_unicode(true);
    lexer
}

pub fn read(path: &Path) -> Result<Plan> {
    let text = std::fs::read_to_string(path)?;
    let text = folded_try::unfold(&lexer(text.trim_start_matches('\u{feff}')))?;
    let place = |mut error: wast::Error| {
        error.set_path(path);
        error.set_text(&text);
        error
    };
    let buffer = ParseBuffer::new_with_lexer(lexer(&text)).map_err(place)?;
    let mut reader = Reader {
        path,
        plan: Plan::default(),
        line: 1,
        definitions: Names::default(),
        instances: Names::default(),
        instantiated: Vec::new(),
        registered: HashMap::new(),
        components: HashMap::new(),
    };
    let first_line = text.lines().next().unwrap_or_default();
    reader.plan.options = first_line
        .strip_prefix(";; WAST_OPTIONS=")
        .unwrap_or_default()
        .into();
    let mut counted = 0;
    for directive in parser::parse::<Wast<'_>>(&buffer)
        .map_err(place)?
        .directives
    {
        let offset = directive.span().offset();
        reader.line += text[counted..offset].matches('\n').count();
        counted = offset;
        let line = reader.line;
        (reader.directive(directive)).with_context(|| format!("on line {line}"))?;
    }
    Ok(reader.plan)
}

impl Reader<'_> {
    fn directive(&mut self, directive: WastDirective<'_>) -> Result<()> {
        use WastDirective as D;
        match directive {
            D::Module(module) => {
                let (id, module) = (module.name(), self.define(module)?);
                self.definitions.define(id, module);
                self.create(id, module);
            }
            D::ModuleDefinition(module) => {
                let (id, module) = (module.name(), self.define(module)?);
                self.definitions.define(id, module);
            }
            D::ModuleInstance {
                instance, module, ..
            } => self.create(instance, self.definitions.get(module)?),
            D::Register { name, module, .. } => {
                let instance = self.instances.get(module)?;
                self.registered.insert(name.into(), instance);
                self.perform(instance.map(|instance| Command::Register(instance, name.into())));
            }
            D::Invoke(call) => self.perform(self.call(&call)?),
            D::AssertReturn { exec, results, .. } => {
                let flags = self.flags(&exec)?;
                self.assert(exec, || Expectation::values(&results, &flags))?;
            }
            D::AssertTrap { exec, message, .. } => {
                self.assert(exec, || Expectation::trap(message))?;
            }
            D::AssertExhaustion { call, message, .. } => {
                self.assert(WastExecute::Invoke(call), || Expectation::trap(message))?;
            }
            D::AssertException { exec, .. } => {
                self.assert(exec, || Ok(Expectation::Trap("Exception")))?;
            }
            D::AssertUnlinkable { module, .. } => {
                self.assert(WastExecute::Wat(module), || Ok(Expectation::Unlinkable))?;
            }
            D::AssertMalformed {
                module, message, ..
            }
            | D::AssertInvalid {
                module, message, ..
            } => self.assert_refused(module, message)?,
            _ => bail!("this kind of directive is not supported"),
        }
        Ok(())
    }

    fn push(&mut self, is_assertion: bool, check: Check) {
        self.plan.steps.push(Step {
            line: self.line,
            is_assertion,
            check,
        });
    }

    fn add(&mut self, mut module: QuoteWat<'_>) -> Result<Slot> {
        let (QuoteWatTest::Binary(file) | QuoteWatTest::Text(file)) = module.to_test()?;
        if let Some(skip) = (wat::parse_bytes(&file).ok()).and_then(|it| skip::needed_feature(&it))
        {
            return Ok(Err(skip));
        }
        self.plan.modules.push(file);
        Ok(Ok(self.plan.modules.len() - 1))
    }

    fn define(&mut self, module: QuoteWat<'_>) -> Result<Slot> {
        let module = self.add(module)?;
        if let Some((skip, module)) = skip::outlawed(self.path, self.line).zip(module.ok()) {
            // The skip ends as soon as the validator relents.
            self.push(false, Check::IsRefused(module));
            self.push(true, Check::Skipped(skip));
            return Ok(Err(skip));
        }
        if let Ok(module) = module {
            match component::describe(&self.plan.modules[module]) {
                // No host could instantiate it, and no script does.
                Some(Err(wasm::Error::OpenImport(_))) => return Ok(Ok(module)),
                Some(Ok(interface)) => _ = self.components.insert(module, interface),
                _ => {}
            }
            self.push(false, Check::Compiles(module));
        }
        Ok(module)
    }

    fn assert_refused(&mut self, module: QuoteWat<'_>, message: &str) -> Result<()> {
        let check = match skip::superseded(self.path, self.line, message) {
            Some(skip) => self.define(module).map(|_| Check::Skipped(skip))?,
            None => (self.add(module)?).map_or_else(Check::Skipped, Check::IsRefused),
        };
        self.push(true, check);
        Ok(())
    }

    /// The command for the next instance.
    fn instantiate(&mut self, module: Slot) -> Result<Command, Skip> {
        let module = module?;
        for payload in wasmparser::Parser::new(0).parse_all(&self.plan.modules[module]) {
            if let Ok(Payload::ImportSection(imports)) = payload {
                for import in imports.into_imports().flatten() {
                    self.registered.get(import.module).copied().transpose()?;
                }
            }
        }
        self.instantiated.push(module);
        Ok(Command::Instantiate(symbol(module), Linking::Script))
    }

    fn create(&mut self, id: Option<Id<'_>>, module: Slot) {
        let number = self.instantiated.len();
        let command = self.instantiate(module);
        self.instances.define(id, command.clone().map(|_| number));
        self.perform(command);
    }

    fn perform(&mut self, command: Result<Command, Skip>) {
        if let Ok(command) = command {
            self.push(false, Check::Runs(command, Expectation::Success));
        }
    }

    /// The names of the flags that a component's function returns, if it does.
    fn flags(&self, action: &WastExecute<'_>) -> Result<Vec<String>> {
        let WastExecute::Invoke(call) = action else {
            return Ok(Vec::new());
        };
        let world = self
            .instances
            .get(call.module)?
            .ok()
            .and_then(|it| self.world(it));
        Ok(world.map_or(Vec::new(), |it| component::flags(it, call.name)))
    }

    fn world(&self, instance: usize) -> Option<&Interface> {
        self.components.get(&self.instantiated[instance])
    }

    fn call(&self, call: &WastInvoke<'_>) -> Result<Result<Command, Skip>> {
        Ok(match self.instances.get(call.module)? {
            Ok(instance) if self.world(instance).is_some() => {
                let world = self.world(instance).context("it has one")?;
                Ok(component::invoke(instance, world, call)?)
            }
            Ok(instance) => {
                let arguments = call.args.iter().map(expectation::argument);
                let arguments = arguments.collect::<Result<_>>()?;
                Ok(Command::Call(instance, call.name.into(), arguments))
            }
            Err(skip) => Err(skip),
        })
    }

    fn assert(
        &mut self,
        action: WastExecute<'_>,
        expectation: impl FnOnce() -> Result<Expectation>,
    ) -> Result<()> {
        let command = match action {
            WastExecute::Invoke(call) => self.call(&call)?,
            WastExecute::Get { module, global, .. } => (self.instances.get(module)?)
                .map(|instance| Command::Read(instance, global.into(), 0..0)),
            WastExecute::Wat(module) => {
                let module = self.define(QuoteWat::Wat(module))?;
                self.instantiate(module)
            }
        };
        let check = match command {
            Ok(command) => Check::Runs(command, expectation()?),
            Err(skip) => Check::Skipped(skip),
        };
        self.push(true, check);
        Ok(())
    }
}
