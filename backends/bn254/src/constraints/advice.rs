//! How advice is cut into committed cells, and which table each cell must be found in.

use vhec_compiler::rowwise::Along;

pub const LIMB_BITS: u32 = 16;
pub const MAX_LIMBS: u8 = 4;

/// The values that a piece of advice can take.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Encoding {
    /// `low..low + 2^bits`.
    Range {
        low: i64,
        bits: u32,
    },
    /// `0..2^shift`, if an equation makes it a whole number. It is lifted to fill whole limbs, so
    /// that every shift uses one table.
    Remainder {
        shift: u32,
    },
    /// Not negative, in as many limbs as the prover asks for. With none it is zero, and costs nothing.
    Natural,
    /// Of either sign, in as many limbs as the prover asks for.
    Signed,
    /// Any field element. The prover gives 1 at its operand's first zero, and 0 elsewhere.
    Selector(Along),
    /// With the next advice, which is an `Entry`, a row of a function's table.
    Index {
        low: i64,
        table: Lookup,
    },
    Entry {
        table: Lookup,
    },
}

/// The numbers below `2^bits`, each with a function's value if there is a `function`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Lookup {
    pub bits: u32,
    /// Where the function's values start among the constants. A row holds its value less the first
    /// one, so the zeros that pad a sheet are a row of every table.
    pub function: Option<usize>,
}

/// What is proved of a cell, beyond the equations.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    Free,
    Index(Lookup),
    Entry(Lookup),
}

/// `value = low + Σ_k 2^(16·k − lift) · cell_k`, with a cell for each role.
pub struct Form {
    pub low: i64,
    pub lift: u32,
    pub roles: Vec<Role>,
}

impl Encoding {
    /// Whether the prover chooses the number of limbs.
    pub fn is_elastic(self) -> bool {
        matches!(self, Self::Natural | Self::Signed)
    }

    /// `limbs` is the prover's choice, where there is one.
    pub fn form(self, limbs: u8) -> Form {
        let in_limbs = |low, lift, bits: u32| {
            let limb = |start: u32| Lookup { bits: (bits - start).min(LIMB_BITS), function: None };
            let roles = (0..bits).step_by(LIMB_BITS as usize).map(limb).map(Role::Index);
            Form { low, lift, roles: roles.collect() }
        };
        let one_cell = |low, role| Form { low, lift: 0, roles: vec![role] };
        let chosen_bits = u32::from(limbs) * LIMB_BITS;
        match self {
            Self::Range { low, bits } => in_limbs(low, 0, bits),
            Self::Remainder { shift } => {
                let bits = shift.next_multiple_of(LIMB_BITS);
                in_limbs(0, bits - shift, bits)
            }
            Self::Signed if limbs > 0 => in_limbs(-1 << (chosen_bits - 1), 0, chosen_bits),
            Self::Natural | Self::Signed => in_limbs(0, 0, chosen_bits),
            Self::Selector(_) => one_cell(0, Role::Free),
            Self::Index { low, table } => one_cell(low, Role::Index(table)),
            Self::Entry { table } => one_cell(0, Role::Entry(table)),
        }
    }
}

impl Lookup {
    /// The lookup argument needs six variables, so a shorter table is repeated.
    pub fn variables(self) -> usize {
        self.bits.max(6) as usize
    }
}
