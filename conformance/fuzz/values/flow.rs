//! Random control flow: branches, loops, switches, `goto` and early returns.
//!
//! Every function ends. A loop's counter is written only by loops of its depth, and each backward
//! `goto` uses up some of the function's fuel. All variables are declared before the first
//! statement, so a `goto` may enter any loop, which makes the flow irreducible.

use super::function::{Function, LOOP_DEPTHS};

const MOST_NESTING: usize = 4;

/// What surrounds a statement.
#[derive(Clone, Copy, Default)]
pub struct Nesting {
    blocks: usize,
    loops: usize,
    is_in_switch: bool,
}

impl Function<'_> {
    /// Adds this many statements, counting those inside others.
    pub fn statements(&mut self, count: usize, nesting: Nesting) {
        let mut left = count;
        while left > 0 {
            if self.placed_labels < self.label_count && self.random.one_in(4) {
                self.place_label();
            }
            let may_nest = self.types.features.control_flow && nesting.blocks < MOST_NESTING;
            if may_nest && left > 1 && self.random.one_in(3) {
                let inner = self.random.between(1, left - 1);
                self.compound_statement(inner, nesting);
                left -= inner;
            } else if self.types.features.control_flow && self.random.one_in(4) {
                self.jump(nesting);
            } else {
                self.line(self.plain_statement());
            }
            left -= 1;
        }
    }

    pub fn place_label(&mut self) {
        self.line(format!("label{}:;", self.placed_labels));
        self.placed_labels += 1;
    }

    fn compound_statement(&mut self, count: usize, outer: Nesting) {
        let nesting = Nesting {
            blocks: outer.blocks + 1,
            ..outer
        };
        match self.random.below(5) {
            0 | 1 if nesting.loops < LOOP_DEPTHS => self.counted_loop(count, nesting),
            2 => self.switch(count, nesting),
            _ => {
                let first_count = self.random.between(1, count);
                self.line(format!("if ({}) {{", self.condition(1)));
                self.statements(first_count, nesting);
                if first_count < count {
                    self.line("} else {");
                    self.statements(count - first_count, nesting);
                }
                self.line("}");
            }
        }
    }

    fn counted_loop(&mut self, count: usize, outer: Nesting) {
        let i = format!("i{}", outer.loops);
        let rounds = self.below(7);
        let (head, tail) = match self.random.below(5) {
            0 => {
                // A `goto` may enter the loop while the counter is zero.
                let step = match self.label_count {
                    0 => format!("{i}--"),
                    _ => format!("{i} -= {i} > 0"),
                };
                (
                    format!("for ({i} = {rounds}; {i} > 0; {step}) {{"),
                    "}".into(),
                )
            }
            1 => {
                self.line(format!("{i} = 0;"));
                let tail = format!("}} while (++{i} < 5 && {});", self.condition(1));
                ("do {".into(), tail)
            }
            _ => (
                format!("for ({i} = 0; {i} < {rounds}; {i}++) {{"),
                "}".into(),
            ),
        };
        if self.random.one_in(2) {
            let hint = self
                .random
                .pick(&["unroll", "unroll 2", "unroll 3", "nounroll"]);
            self.line(format!("#pragma {hint}"));
        }
        self.line(head);
        let loops = outer.loops + 1;
        self.statements(count, Nesting { loops, ..outer });
        self.line(tail);
    }

    fn switch(&mut self, count: usize, outer: Nesting) {
        // The cases lie this far apart, so that some switches become tables and some need 64 bits.
        let (ty, step) = self.random.pick(&[
            ("u32", 1),
            ("i8", -9),
            ("i32", -1000),
            ("i64", 0x1_0000_0001_i64),
        ]);
        self.line(format!(
            "switch ({ty}(u8({}) % 6 * {step}l)) {{",
            self.integer(1)
        ));
        let mut labels: Vec<_> = (0..6)
            .map(|case| format!("case {}:", case * step))
            .collect();
        labels[self.random.below(6)] = "default:".into();
        self.random.shuffle(&mut labels);

        let nesting = Nesting {
            is_in_switch: true,
            ..outer
        };
        let mut left = count;
        for label in &labels[..self.random.between(2, 6)] {
            let share = self.random.between(0, left.min(3));
            left -= share;
            self.line(format!("{label};"));
            self.statements(share, nesting);
            if self.random.one_in(2) {
                self.line("break;");
            }
        }
        self.statements(left, nesting);
        self.line("}");
    }

    fn jump(&mut self, nesting: Nesting) {
        let mut condition = self.condition(1);
        let jump = match self.random.below(6) {
            0..=2 if self.label_count > 0 => {
                let label = self.random.below(self.label_count);
                if label < self.placed_labels {
                    condition += " && fuel-- > 0";
                }
                format!("goto label{label};")
            }
            0 | 3 if nesting.loops > 0 => "continue;".into(),
            1 | 4 if nesting.loops > 0 || nesting.is_in_switch => "break;".into(),
            // Few inputs should return early, since they leave the rest of the function untested.
            5 => {
                condition += &format!(" && {}", self.condition(0));
                format!("return {};", self.result())
            }
            _ => self.plain_statement(),
        };
        self.line(format!("if ({condition}) {jump}"));
    }
}
