//! Appends instructions to a function, folding those whose result is already known.

use super::*;

pub struct Builder<'f> {
    pub function: &'f mut Function,
    /// The block that instructions are appended to.
    pub block: BlockId,
    /// The line that new instructions get.
    pub line: Option<Line>,
    /// An operation was given operands that do not fit it, which only a malformed module causes.
    pub has_misfit: bool,
    /// The conversions and offsets that were appended, by their result, for folding to look through.
    pub(super) sources: HashMap<Value, (Op, Vec<Value>)>,
}

impl<'f> Builder<'f> {
    pub fn new(function: &'f mut Function) -> Self {
        Self {
            function,
            block: ENTRY,
            line: None,
            has_misfit: false,
            sources: HashMap::new(),
        }
    }

    pub fn ty(&self, value: Value) -> Type {
        self.function.ty(value)
    }

    /// The bits beyond the type's width are dropped.
    pub fn constant(&mut self, ty: Type, bits: u64) -> Value {
        self.function.value(ty, Origin::Constant(bits & ty.mask()))
    }

    pub fn zeros(&mut self, types: &[Type]) -> Vec<Value> {
        types.iter().map(|&ty| self.constant(ty, 0)).collect()
    }

    pub fn start_of(&mut self, base: Base) -> Value {
        let address = Address { base, offset: 0 };
        self.function
            .value(Type::Pointer(base.space()), Origin::Address(address))
    }

    /// The address of new private memory.
    pub fn slot(&mut self, bytes: u64, alignment: u64) -> Value {
        self.function.slots.push(Slot {
            bytes,
            alignment,
            is_argument: false,
        });
        self.start_of(Base::Slot(self.function.slots.len() - 1))
    }

    pub fn emit(&mut self, op: Op, operands: &[Value], result_types: &[Type]) -> Vec<Value> {
        if !validate::fits(&op, &self.function.types_of(operands), result_types) {
            self.has_misfit = true;
            return self.zeros(result_types);
        }
        if let [ty] = *result_types
            && let Some(known) = self.fold(&op, operands, ty)
        {
            return vec![known];
        }
        let results: Vec<_> = result_types
            .iter()
            .map(|&ty| self.function.value(ty, Origin::Defined))
            .collect();
        self.append(op, operands.into(), results.clone());
        results
    }

    /// Appends an instruction again, with other operands, and returns what its results now are.
    pub fn emit_again(&mut self, original: &Instruction, operands: Vec<Value>) -> Vec<Value> {
        if let [result] = original.results[..]
            && let Some(known) = self.fold(&original.op, &operands, self.ty(result))
        {
            return vec![known];
        }
        self.append(original.op.clone(), operands, original.results.clone());
        original.results.clone()
    }

    fn append(&mut self, op: Op, operands: Vec<Value>, results: Vec<Value>) {
        if matches!(op, Op::Convert(_) | Op::Offset { .. }) {
            self.sources
                .insert(results[0], (op.clone(), operands.clone()));
        }
        let instruction = Instruction {
            op,
            operands,
            results,
            line: self.line,
        };
        self.function.blocks[self.block]
            .instructions
            .push(instruction);
    }

    pub fn compute(&mut self, op: Op, operands: &[Value], ty: Type) -> Value {
        self.emit(op, operands, &[ty])[0]
    }

    pub fn perform(&mut self, op: Op, operands: &[Value]) {
        self.emit(op, operands, &[]);
    }

    pub fn integer(&mut self, op: IntegerOp, left: Value, right: Value) -> Value {
        self.compute(Op::Integer(op), &[left, right], self.ty(left))
    }

    /// The same with a constant on the right.
    pub fn integer_with(&mut self, op: IntegerOp, left: Value, right: u64) -> Value {
        let right = self.constant(self.ty(left), right);
        self.integer(op, left, right)
    }

    pub fn not(&mut self, value: Value) -> Value {
        self.integer_with(IntegerOp::Xor, value, u64::MAX)
    }

    pub fn compare(&mut self, comparison: Comparison, left: Value, right: Value) -> Value {
        self.compute(Op::Compare(comparison), &[left, right], Type::Bool)
    }

    pub fn compare_with(&mut self, comparison: Comparison, left: Value, right: u64) -> Value {
        let right = self.constant(self.ty(left), right);
        self.compare(comparison, left, right)
    }

    pub fn is_not_zero(&mut self, value: Value) -> Value {
        let is_zero = self.compare_with(Comparison::Equal, value, 0);
        self.not(is_zero)
    }

    pub fn select(&mut self, condition: Value, yes: Value, no: Value) -> Value {
        self.compute(Op::Select, &[condition, yes, no], self.ty(yes))
    }

    pub fn convert(&mut self, conversion: Conversion, value: Value, to: Type) -> Value {
        self.compute(Op::Convert(conversion), &[value], to)
    }

    pub fn resize(&mut self, value: Value, to: Type, is_signed: bool) -> Value {
        self.convert(Conversion::Resize { is_signed }, value, to)
    }

    /// The bits of any value, as an integer of its width.
    pub fn bits_of(&mut self, value: Value) -> Value {
        self.convert(Conversion::Bits, value, self.ty(value).as_int())
    }

    /// The value of type `to` that has the low bits of any other, extended with zeros.
    pub fn reinterpret(&mut self, value: Value, to: Type) -> Value {
        if self.ty(value) == to {
            return value;
        }
        let bits = self.bits_of(value);
        let resized = self.resize(bits, to.as_int(), false);
        self.convert(Conversion::Bits, resized, to)
    }

    /// Gives a pointer the space of `ty`. Any other value must have that type already.
    pub fn fit(&mut self, value: Value, ty: Type) -> Value {
        if self.ty(value) == ty {
            return value;
        }
        self.convert(Conversion::Space, value, ty)
    }

    pub fn fit_all(&mut self, values: &[Value], types: &[Type]) -> Vec<Value> {
        if values.len() != types.len() {
            self.has_misfit = true;
            return self.zeros(types);
        }
        let pairs = values.iter().zip(types);
        pairs.map(|(&value, &ty)| self.fit(value, ty)).collect()
    }

    /// Calls a function of the library whose result has the type of its first operand.
    pub fn maths(&mut self, name: &str, is_signed: bool, operands: &[Value]) -> Value {
        self.compute(Op::maths(name, is_signed), operands, self.ty(operands[0]))
    }

    pub fn combine(&mut self, group: Group, combiner: Combiner, scan: Scan, value: Value) -> Value {
        let ty = self.ty(value);
        let identity = self.constant(ty, combiner.identity(ty));
        self.compute(Op::Combine(group, combiner, scan), &[value, identity], ty)
    }

    pub fn built_in(&mut self, built_in: BuiltIn, ty: Type) -> Value {
        let wide = self.compute(Op::BuiltIn(built_in), &[], U64);
        self.resize(wide, ty, false)
    }

    /// The address of element `index` of an array that starts at `pointer`.
    pub fn element(&mut self, pointer: Value, index: Value, stride: u64) -> Value {
        let op = Op::Offset {
            stride,
            is_in_bounds: true,
        };
        self.compute(op, &[pointer, index], self.ty(pointer))
    }

    pub fn offset(&mut self, pointer: Value, bytes: u64) -> Value {
        let bytes = self.constant(U64, bytes);
        self.element(pointer, bytes, 1)
    }

    /// Loads what lies `offset` bytes from a pointer that `access` describes.
    pub fn load(&mut self, pointer: Value, offset: u64, ty: Type, access: Access) -> Value {
        let place = self.offset(pointer, offset);
        self.compute(Op::Load(access.at(offset)), &[place], ty)
    }

    pub fn store(&mut self, pointer: Value, offset: u64, value: Value, access: Access) {
        let place = self.offset(pointer, offset);
        self.perform(Op::Store(access.at(offset)), &[place, value]);
    }

    /// Ends the current block. Pointers are given the spaces that their destinations have.
    pub fn terminate(&mut self, mut terminator: Terminator) {
        self.fold_terminator(&mut terminator);
        for edge in &mut terminator.edges {
            let types = self.function.parameter_types(edge.target);
            edge.arguments = self.fit_all(&edge.arguments, &types);
        }
        if terminator.kind == Exit::Return {
            let types = self.function.returns.clone();
            terminator.operands = self.fit_all(&terminator.operands, &types);
        }
        self.function.blocks[self.block].terminator = terminator;
    }

    pub fn jump(&mut self, target: BlockId, arguments: Vec<Value>) {
        self.terminate(Terminator::jump(Edge { target, arguments }));
    }

    pub fn branch(&mut self, condition: Value, yes: Edge, no: Edge) {
        self.terminate(Terminator {
            kind: Exit::Branch,
            operands: vec![condition],
            edges: vec![yes, no],
        });
    }

    /// Goes on in another block, and returns its parameters.
    pub fn enter(&mut self, block: BlockId) -> Vec<Value> {
        self.block = block;
        self.function.blocks[block].parameters.clone()
    }

    /// Goes on where the condition holds, and returns the block for where it does not.
    pub fn enter_if(&mut self, condition: Value) -> BlockId {
        let yes = self.function.add_block(&[]);
        let no = self.function.add_block(&[]);
        self.branch(condition, Edge::to(yes), Edge::to(no));
        self.block = yes;
        no
    }

    /// Ends what [`Self::enter_if`] began. The results are `values`, or zeros if it was skipped.
    pub fn end_if(&mut self, skipped: BlockId, values: Vec<Value>) -> Vec<Value> {
        let types = self.function.types_of(&values);
        let join = self.function.add_block(&types);
        self.jump(join, values);
        self.block = skipped;
        let zeros = self.zeros(&types);
        self.jump(join, zeros);
        self.enter(join)
    }

    /// Runs `body` for each 64-bit index from `first` in steps of `step`, while it is below `end`.
    pub fn counted_loop(
        &mut self,
        first: Value,
        end: Value,
        step: Value,
        body: impl FnOnce(&mut Self, Value),
    ) {
        let header = self.function.add_block(&[U64]);
        self.jump(header, vec![first]);
        let index = self.enter(header)[0];
        let is_inside = self.compare(Comparison::Less, index, end);
        let after = self.enter_if(is_inside);
        body(self, index);
        let next = self.integer(IntegerOp::Add, index, step);
        self.jump(header, vec![next]);
        self.block = after;
    }
}
