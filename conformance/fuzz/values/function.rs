//! Builds one function of a kernel: its variables, its statements and its result.
//!
//! Every function adds values to `hash`, which is the kernel's result. A pointer lies only in a
//! variable or a parameter and is never returned, so none outlives what it points to.

use super::flow::Nesting;
use super::places::Place;
use super::types::{Integer, Type, Types};
use crate::buffer::INPUTS_PER_ITEM;
use crate::random::Random;

/// Each depth has its counter: `i0`, `i1` and so on.
pub const LOOP_DEPTHS: usize = 2;

/// A function that later ones may call. It takes `hash` before these parameters.
pub struct Signature {
    pub name: String,
    pub parameters: Vec<Type>,
    pub result: Type,
}

pub struct Function<'a> {
    pub random: &'a Random,
    pub types: &'a Types<'a>,
    pub callees: &'a [Signature],
    /// The places of each variable.
    pub variables: Vec<Vec<Place>>,
    pub label_count: usize,
    pub placed_labels: usize,
    /// `None` for the kernel's own function, which returns the hash.
    result: Option<Type>,
    text: String,
    indent: usize,
}

impl<'a> Function<'a> {
    pub fn new(types: &'a Types, callees: &'a [Signature]) -> Self {
        let random = types.random;
        let has_labels = types.features.control_flow && types.features.gotos;
        Self {
            random,
            types,
            callees,
            variables: Vec::new(),
            label_count: if has_labels { random.between(1, 3) } else { 0 },
            placed_labels: 0,
            result: None,
            text: String::new(),
            indent: 0,
        }
    }

    /// The text of a function with this signature, whose first parameter must be an integer.
    pub fn helper(mut self, signature: &Signature) -> String {
        let mut parameters = vec!["u64 &hash".to_owned()];
        for (index, ty) in signature.parameters.iter().enumerate() {
            let name = format!("p{index}");
            parameters.push(ty.declare(&name));
            self.know(&name, ty.clone(), true);
        }
        let attribute = self.random.pick(&["NOINLINE", "NOINLINE", "inline"]);
        let head = signature.result.declare(&signature.name);
        self.line(format!("{attribute} {head}({}) {{", parameters.join(", ")));
        self.result = Some(signature.result.clone());
        self.declare(signature.result.clone());
        self.body(self.random.between(1, 5));
        self.finish()
    }

    /// The text of the kernel's own function.
    pub fn entry(mut self, memory: &Type) -> String {
        self.line("u64 run(const u64 *inputs, Memory *global, Memory *local) {");
        self.line("u64 hash = 0;");
        for index in 0..INPUTS_PER_ITEM {
            self.line(format!("u64 a{index} = inputs[{index}];"));
            self.know(
                &format!("a{index}"),
                Type::Integer(Integer::unsigned(64)),
                true,
            );
        }
        let mut objects = Vec::new();
        for _ in 0..self.random.between(2, 4) {
            objects.extend(self.declare(self.types.object()));
        }
        if self.types.features.arrays && self.random.one_in(2) {
            self.declare_table();
        }
        if self.types.features.pointers {
            objects.extend(self.declare(memory.clone()));
            for name in ["(*global)", "(*local)"] {
                self.line(format!("{name} = {};", self.value(memory).unwrap()));
                self.know(name, memory.clone(), true);
                objects.push((name.into(), memory.clone()));
            }
            self.declare_pointers(memory);
        }
        self.body(self.random.between(6, 16));

        for index in 0..INPUTS_PER_ITEM {
            self.line(format!("note(hash, a{index});"));
        }
        for (name, ty) in objects {
            self.note_all(&name, &ty, "");
        }
        self.finish()
    }

    pub fn line(&mut self, line: impl AsRef<str>) {
        let line = line.as_ref();
        self.indent -= usize::from(line.starts_with('}'));
        self.text += &format!("{}{line}\n", "  ".repeat(self.indent));
        self.indent += usize::from(line.ends_with('{'));
    }

    /// An expression that the function may return.
    pub fn result(&self) -> String {
        match &self.result {
            Some(ty) => self.value(ty).expect("no array or pointer is returned"),
            None => "hash".into(),
        }
    }

    fn know(&mut self, name: &str, ty: Type, is_writable: bool) {
        let places = Place::variable(name, ty, is_writable).with_parts();
        self.variables.push(places);
    }

    /// Declares a variable, and gives its name and type. A pointer may have nothing to point to.
    fn declare(&mut self, ty: Type) -> Option<(String, Type)> {
        let name = format!("v{}", self.variables.len());
        let initializer = self.initializer(&ty, self.random.one_in(6))?;
        self.line(format!("{} = {initializer};", ty.declare(&name)));
        self.know(&name, ty.clone(), true);
        Some((name, ty))
    }

    /// Declares constants that lie in the module.
    fn declare_table(&mut self) {
        let ty = Type::Array(self.types.value().into(), self.random.between(2, 5));
        let initializer = self.initializer(&ty, true).unwrap();
        self.line(format!(
            "static const {} = {initializer};",
            ty.declare("table")
        ));
        self.know("table", ty, false);
    }

    fn declare_pointers(&mut self, memory: &Type) {
        let to_memory = Type::Pointer(memory.clone().into());
        if self.types.features.arrays && self.random.one_in(3) {
            self.declare(Type::Array(to_memory.into(), 3));
        } else {
            self.declare(to_memory);
        }
        if let Some(target) = self.place(|place| place.is_integer() && place.can_be_pointed_to()) {
            self.declare(Type::Pointer(target.ty.clone().into()));
        }
    }

    fn body(&mut self, statement_count: usize) {
        if self.types.features.control_flow {
            self.line("int fuel = 3;");
            for depth in 0..LOOP_DEPTHS {
                let counter = self.types.standard_integer();
                self.line(format!("{counter} i{depth} = 0;"));
                self.know(&format!("i{depth}"), Type::Integer(counter), false);
            }
        }
        self.statements(statement_count, Nesting::default());
        while self.placed_labels < self.label_count {
            self.place_label();
        }
    }

    /// Adds a line for each integer in an object, which `loops` repeats for those in arrays.
    fn note_all(&mut self, object: &str, ty: &Type, loops: &str) {
        let (element, length) = match ty {
            Type::Integer(_) => return self.line(format!("{loops}note(hash, {object});")),
            Type::Pointer(_) => return,
            Type::Record(record) => {
                for (index, field) in record.own_fields().iter().enumerate() {
                    self.note_all(&format!("{object}.f{index}"), &field.ty, loops);
                }
                return;
            }
            Type::Vector(vector) => (&Type::Integer(vector.lane), vector.lanes),
            Type::Array(element, length) => (&**element, *length),
        };
        let k = format!("k{}", loops.matches("for").count());
        let loops = format!("{loops}for (int {k} = 0; {k} < {length}; {k}++) ");
        self.note_all(&format!("{object}[{k}]"), element, &loops);
    }

    fn finish(mut self) -> String {
        self.line(format!("return {};", self.result()));
        self.line("}");
        self.text
    }
}
