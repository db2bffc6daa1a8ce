//! The parts of variables that a function can read, write or point to.

use super::function::Function;
use super::types::{Layout, Type};

#[derive(Clone)]
enum Step {
    Field(usize),
    /// Into an array or a vector of this length.
    Index(usize),
    Dereference,
}

/// A variable, or something that is reached from it.
#[derive(Clone)]
pub struct Place {
    variable: String,
    steps: Vec<Step>,
    pub ty: Type,
    pub is_writable: bool,
    /// A bit-field and a vector's lane have none.
    pub has_address: bool,
    /// A member of a packed struct is not.
    pub is_aligned: bool,
}

impl Place {
    pub fn variable(name: &str, ty: Type, is_writable: bool) -> Self {
        Self {
            variable: name.into(),
            steps: Vec::new(),
            ty,
            is_writable,
            has_address: true,
            is_aligned: true,
        }
    }

    pub fn is_integer(&self) -> bool {
        matches!(self.ty, Type::Integer(_))
    }

    pub fn can_be_pointed_to(&self) -> bool {
        self.is_writable && self.has_address && self.is_aligned
    }

    fn after(&self, step: Step, ty: &Type) -> Self {
        let mut part = self.clone();
        part.steps.push(step);
        part.ty = ty.clone();
        part
    }

    /// This place, and all that are reached from it.
    pub fn with_parts(self) -> Vec<Self> {
        let mut parts = Vec::new();
        match &self.ty {
            Type::Integer(_) => {}
            Type::Vector(vector) => parts.push(Self {
                has_address: false,
                ..self.after(Step::Index(vector.lanes), &Type::Integer(vector.lane))
            }),
            Type::Array(element, length) => parts.push(self.after(Step::Index(*length), element)),
            Type::Pointer(target) => parts.push(self.after(Step::Dereference, target)),
            Type::Record(record) => {
                for (index, field) in record.fields.iter().enumerate() {
                    parts.push(Self {
                        has_address: field.bits.is_none(),
                        is_aligned: self.is_aligned && record.layout != Layout::Packed,
                        ..self.after(Step::Field(index), &field.ty)
                    });
                }
            }
        }
        let parts = parts.into_iter().flat_map(Self::with_parts);
        std::iter::once(self).chain(parts).collect()
    }
}

impl Function<'_> {
    /// A place that passes the test. A variable with many parts is no more likely than one with few.
    pub fn place(&self, is_wanted: impl Fn(&Place) -> bool) -> Option<&Place> {
        let variables = self.variables.iter();
        let has_one = |places: &&Vec<Place>| places.iter().any(&is_wanted);
        let places = self.random.pick_from(variables.filter(has_one))?;
        self.random
            .pick_from(places.iter().filter(|place| is_wanted(place)))
    }

    /// The place as C++, with new choices for its indices.
    pub fn spell(&self, place: &Place) -> String {
        let mut text = place.variable.clone();
        for step in &place.steps {
            text = match step {
                Step::Field(index) => format!("{text}.f{index}"),
                Step::Index(length) => format!("{text}[{}]", self.below(*length)),
                Step::Dereference => format!("(*{text})"),
            };
        }
        text
    }

    /// An expression whose value is less than `end`.
    pub fn below(&self, end: usize) -> String {
        if self.random.one_in(3) {
            return self.random.below(end).to_string();
        }
        let is_plain = |place: &Place| place.is_integer() && place.steps.is_empty();
        let variable = self.place(is_plain).expect("every function has an integer");
        format!("u32({}) % {end}", variable.variable)
    }
}
