//! Finds the kernels of a cubin, and counts their instructions.

use hashbrown::HashSet;
use object::read::elf::ElfFile64;
use object::{Endianness, Object, ObjectKind, ObjectSection, ObjectSymbol};

use crate::tune::{Assembly, Usage};

/// The bit of a symbol's `st_other` that marks a kernel.
const IS_KERNEL: u8 = 0x10;
/// Since Volta an instruction has 16 bytes, and starts with its opcode. For older GPUs this
/// counts pairs.
const INSTRUCTION_BYTES: usize = 16;
const NOP: [u8; 2] = [0x18, 0x79];

/// Of each kernel's usage, only the instructions are set.
pub(super) fn read(bytes: &[u8]) -> object::Result<Assembly> {
    let elf = ElfFile64::<Endianness>::parse(bytes)?;
    let (mut kernels, mut kernel_symbols) = (Vec::new(), HashSet::new());
    for symbol in elf.symbols().filter(|it| it.elf_symbol().st_other.0 & IS_KERNEL != 0) {
        let Some(section) = symbol.section_index() else { continue };
        kernel_symbols.insert(symbol.index().0);
        let code = elf.section_by_index(section)?.data()?.chunks(INSTRUCTION_BYTES);
        let instructions = code.filter(|inst| !inst.starts_with(&NOP)).count() as u32;
        kernels.push((symbol.name()?.to_owned(), Usage { instructions, ..Usage::default() }));
    }
    let attributes = elf.section_by_name(".nv.info").map(|it| it.data()).transpose()?;
    let counts = register_counts(attributes.unwrap_or_default());
    let of_callees = counts.filter(|(symbol, _)| !kernel_symbols.contains(&(*symbol as usize)));
    let most = of_callees.map(|(_, registers)| registers).max().unwrap_or(0);
    Ok(Assembly {
        kernels,
        unlinked_registers: (elf.kind() == ObjectKind::Relocatable).then_some(most),
    })
}

/// The symbol and the registers of each function, from the records of the section `.nv.info`, which
/// `cuobjdump -elf` lists. A record is a format, an attribute and 16 bits, which in one format are
/// the length of more data.
fn register_counts(mut records: &[u8]) -> impl Iterator<Item = (u32, u32)> {
    const WITH_DATA: u8 = 0x04;
    const REGISTER_COUNT: u8 = 0x2f;
    let next_record = move || {
        let (&[format, attribute, low, high], rest) = records.split_first_chunk()?;
        let length = if format == WITH_DATA { u16::from_le_bytes([low, high]) } else { 0 };
        let data;
        (data, records) = rest.split_at_checked(length.into())?;
        Some((attribute, data))
    };
    std::iter::from_fn(next_record).filter_map(|(attribute, data)| match data.as_chunks().0 {
        &[symbol, count] if attribute == REGISTER_COUNT => {
            Some((u32::from_le_bytes(symbol), u32::from_le_bytes(count)))
        }
        _ => None,
    })
}
