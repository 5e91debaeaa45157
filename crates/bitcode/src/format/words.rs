//! The words of debug information, such as `DW_TAG_member`, and their numbers.

use std::sync::OnceLock;

use hashbrown::HashMap;
use passwright_ir::syntax::{DEBUG_FLAGS, SUBPROGRAM_FLAGS, present_word};

/// A family of words.
pub(crate) struct Words {
    prefix: &'static str,
    /// The words without their prefix. Each has the number after that of the one before, unless its
    /// own follows in hexadecimal.
    list: &'static str,
    index: OnceLock<Index>,
}

struct Index {
    names: HashMap<u64, &'static str>,
    numbers: HashMap<&'static [u8], u64>,
}

impl Words {
    const fn new(prefix: &'static str, list: &'static str) -> Self {
        Self { prefix, list, index: OnceLock::new() }
    }

    fn index(&self) -> &Index {
        self.index.get_or_init(|| {
            let (mut index, mut next) =
                (Index { names: HashMap::new(), numbers: HashMap::new() }, 0);
            for entry in self.list.split(' ') {
                let (name, number) = entry.split_once('=').map_or((entry, next), |(name, hex)| {
                    (name, u64::from_str_radix(hex, 16).expect("a table has hexadecimal numbers"))
                });
                index.names.entry(number).or_insert(name);
                index.numbers.insert(name.as_bytes(), number);
                next = number + 1;
            }
            index
        })
    }

    pub fn name(&self, number: u64) -> Option<String> {
        self.index().names.get(&number).map(|name| [self.prefix, name].concat())
    }

    pub fn number(&self, word: &[u8]) -> Option<u64> {
        self.index().numbers.get(present_word(word).strip_prefix(self.prefix.as_bytes())?).copied()
    }
}

/// A family of flags, which are joined by `|`.
pub(crate) struct FlagWords(&'static str, &'static [(&'static str, u32)]);

pub(crate) static FLAGS: FlagWords = FlagWords("DIFlag", DEBUG_FLAGS);
pub(crate) static SP_FLAGS: FlagWords = FlagWords("DISPFlag", SUBPROGRAM_FLAGS);

impl FlagWords {
    /// Bits that have no name come last, as a number.
    pub fn name(&self, mut bits: u64) -> String {
        let mut words = Vec::new();
        for &(name, flag) in self.1 {
            if flag != 0 && bits & u64::from(flag) == u64::from(flag) {
                words.push([self.0, name].concat());
                bits -= u64::from(flag);
            }
        }
        if bits != 0 || words.is_empty() {
            words.push(bits.to_string());
        }
        words.join(" | ")
    }

    pub fn number(&self, text: &[u8]) -> Option<u64> {
        let flag = |word: &str| match word.strip_prefix(self.0) {
            Some(name) => self.1.iter().find(|row| row.0 == name).map(|row| row.1),
            None => word.parse().ok(),
        };
        let mut words = std::str::from_utf8(text).ok()?.split(" | ");
        words.try_fold(0, |bits, word| Some(bits | u64::from(flag(word)?)))
    }
}

/// How many operands follow the operation `number` in an expression.
pub(crate) fn operand_count(number: u64) -> usize {
    match number {
        // `bregx`, `LLVM_fragment`, `LLVM_convert` and `LLVM_extract_bits_*`
        0x92 | 0x1000 | CONVERT | 0x1006 | 0x1007 => 2,
        // `constu`, `consts`, `plus_uconst`, `breg*`, `regx` and `deref_size`
        0x10 | 0x11 | 0x23 | 0x70..=0x90 | 0x94 => 1,
        // `LLVM_tag_offset`, `LLVM_entry_value` and `LLVM_arg`
        0x1002 | 0x1003 | 0x1005 => 1,
        _ => 0,
    }
}

/// `DW_OP_LLVM_convert`, whose second operand is an encoding.
pub(crate) const CONVERT: u64 = 0x1001;

pub(crate) static EMISSION_KINDS: Words =
    Words::new("", "NoDebug FullDebug LineTablesOnly DebugDirectivesOnly");
pub(crate) static NAME_TABLES: Words = Words::new("", "Default GNU None Apple");
pub(crate) static CHECKSUMS: Words = Words::new("CSK_", "MD5=1 SHA1 SHA256");
pub(crate) static FIXED_POINT_KINDS: Words = Words::new("", "Binary Decimal Rational");
pub(crate) static ENUM_KINDS: Words = Words::new("DW_APPLE_ENUM_KIND_", "Closed Open");
pub(crate) static VIRTUALITIES: Words = Words::new("DW_VIRTUALITY_", "none virtual pure_virtual");
pub(crate) static MACRO_KINDS: Words =
    Words::new("DW_MACINFO_", "define=1 undef start_file end_file vendor_ext=ff");

// The rest are DWARF's, with the extensions that LLVM 22 knows.

pub(crate) static TAGS: Words = Words::new(
    "DW_TAG_",
    "null array_type class_type entry_point enumeration_type formal_parameter \
     imported_declaration=8 label=a lexical_block member=d pointer_type=f reference_type \
     compile_unit string_type structure_type subroutine_type=15 typedef union_type \
     unspecified_parameters variant common_block common_inclusion inheritance \
     inlined_subroutine module ptr_to_member_type set_type subrange_type with_stmt \
     access_declaration base_type catch_block const_type constant enumerator file_type friend \
     namelist namelist_item packed_type subprogram template_type_parameter \
     template_value_parameter thrown_type try_block variant_part variable volatile_type \
     dwarf_procedure restrict_type interface_type namespace imported_module unspecified_type \
     partial_unit imported_unit condition=3f shared_type type_unit rvalue_reference_type \
     template_alias coarray_type generic_subrange dynamic_type atomic_type call_site \
     call_site_parameter skeleton_unit immutable_type MIPS_loop=4081 format_label=4101 \
     function_template class_template GNU_BINCL GNU_EINCL GNU_template_template_param \
     GNU_template_parameter_pack GNU_formal_parameter_pack GNU_call_site \
     GNU_call_site_parameter APPLE_property=4200 SUN_function_template SUN_class_template \
     SUN_struct_template SUN_union_template SUN_indirect_inheritance SUN_codeflags \
     SUN_memop_info SUN_omp_child_func SUN_rtti_descriptor SUN_dtor_info SUN_dtor \
     SUN_f90_interface SUN_fortran_vax_structure SUN_hi=42ff LLVM_ptrauth_type \
     ALTIUM_circ_type=5101 ALTIUM_mwa_circ_type ALTIUM_rev_carry_type ALTIUM_rom=5111 \
     LLVM_annotation=6000 GHS_namespace=8004 GHS_using_namespace GHS_using_declaration \
     GHS_template_templ_param UPC_shared_type=8765 UPC_strict_type UPC_relaxed \
     PGI_kanji_type=a000 PGI_interface_block=a020 BORLAND_property=b000 BORLAND_Delphi_string \
     BORLAND_Delphi_dynamic_array BORLAND_Delphi_set BORLAND_Delphi_variant",
);

pub(crate) static ENCODINGS: Words = Words::new(
    "DW_ATE_",
    "address=1 boolean complex_float float signed signed_char unsigned unsigned_char \
     imaginary_float packed_decimal numeric_string edited signed_fixed unsigned_fixed \
     decimal_float UTF UCS ASCII HP_complex_float=81 HP_float128 HP_complex_float128 \
     HP_floathpintel HP_imaginary_float90 HP_imaginary_float128",
);

pub(crate) static CONVENTIONS: Words = Words::new(
    "DW_CC_",
    "normal=1 program nocall pass_by_reference pass_by_value GNU_renesas_sh=40 \
     GNU_borland_fastcall_i386 BORLAND_safecall=b0 BORLAND_stdcall BORLAND_pascal \
     BORLAND_msfastcall BORLAND_msreturn BORLAND_thiscall BORLAND_fastcall LLVM_vectorcall=c0 \
     LLVM_Win64 LLVM_X86_64SysV LLVM_AAPCS LLVM_AAPCS_VFP LLVM_IntelOclBicc LLVM_SpirFunction \
     LLVM_DeviceKernel LLVM_Swift LLVM_PreserveMost LLVM_PreserveAll LLVM_X86RegCall \
     LLVM_M68kRTD LLVM_PreserveNone LLVM_RISCVVectorCall LLVM_SwiftTail LLVM_RISCVVLSCall \
     GDB_IBM_OpenCL=ff",
);

pub(crate) static LANGUAGES: Words = Words::new(
    "DW_LANG_",
    "C89=1 C Ada83 C_plus_plus Cobol74 Cobol85 Fortran77 Fortran90 Pascal83 Modula2 Java C99 \
     Ada95 Fortran95 PLI ObjC ObjC_plus_plus UPC D Python OpenCL Go Modula3 Haskell \
     C_plus_plus_03 C_plus_plus_11 OCaml Rust C11 Swift Julia Dylan C_plus_plus_14 Fortran03 \
     Fortran08 RenderScript BLISS Kotlin Zig Crystal C_plus_plus_17=2a C_plus_plus_20 C17 \
     Fortran18 Ada2005 Ada2012 HIP Assembly C_sharp Mojo GLSL GLSL_ES HLSL OpenCL_CPP \
     CPP_for_OpenCL SYCL Metal=3d Ruby=40 Move Hylo Mips_Assembler=8001 \
     GOOGLE_RenderScript=8e57 BORLAND_Delphi=b000",
);

pub(crate) static LANGUAGE_NAMES: Words = Words::new(
    "DW_LNAME_",
    "Ada=1 BLISS C C_plus_plus Cobol Crystal D Dylan Fortran Go Haskell Java Julia Kotlin \
     Modula2 Modula3 ObjC ObjC_plus_plus OCaml OpenCL_C Pascal PLI Python RenderScript Rust \
     Swift UPC Zig Assembly C_sharp Mojo GLSL GLSL_ES HLSL OpenCL_CPP CPP_for_OpenCL SYCL Ruby \
     Move Hylo Metal=2c",
);

pub(crate) static OPERATIONS: Words = Words::new(
    "DW_OP_",
    "addr=3 deref=6 const1u=8 const1s const2u const2s const4u const4s const8u const8s constu \
     consts dup drop over pick swap rot xderef abs and div minus mod mul neg not or plus \
     plus_uconst shl shr shra xor bra eq ge gt le lt ne skip lit0 lit1 lit2 lit3 lit4 lit5 lit6 \
     lit7 lit8 lit9 lit10 lit11 lit12 lit13 lit14 lit15 lit16 lit17 lit18 lit19 lit20 lit21 \
     lit22 lit23 lit24 lit25 lit26 lit27 lit28 lit29 lit30 lit31 reg0 reg1 reg2 reg3 reg4 reg5 \
     reg6 reg7 reg8 reg9 reg10 reg11 reg12 reg13 reg14 reg15 reg16 reg17 reg18 reg19 reg20 \
     reg21 reg22 reg23 reg24 reg25 reg26 reg27 reg28 reg29 reg30 reg31 breg0 breg1 breg2 breg3 \
     breg4 breg5 breg6 breg7 breg8 breg9 breg10 breg11 breg12 breg13 breg14 breg15 breg16 \
     breg17 breg18 breg19 breg20 breg21 breg22 breg23 breg24 breg25 breg26 breg27 breg28 breg29 \
     breg30 breg31 regx fbreg bregx piece deref_size xderef_size nop push_object_address call2 \
     call4 call_ref form_tls_address call_frame_cfa bit_piece implicit_value stack_value \
     implicit_pointer addrx constx entry_value const_type regval_type deref_type xderef_type \
     convert reinterpret GNU_push_tls_address=e0 HP_is_value HP_fltconst4 HP_fltconst8 \
     HP_mod_range HP_unmod_range HP_tls INTEL_bit_piece=e8 LLVM_user WASM_location=ed \
     WASM_location_int APPLE_uninit=f0 GNU_implicit_pointer=f2 GNU_entry_value \
     PGI_omp_thread_num=f8 GNU_addr_index=fb GNU_const_index LLVM_fragment=1000 LLVM_convert \
     LLVM_tag_offset LLVM_entry_value LLVM_implicit_pointer LLVM_arg LLVM_extract_bits_sext \
     LLVM_extract_bits_zext",
);
