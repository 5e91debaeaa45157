//! The outside programs that we run, and where each comes from.

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};

/// An outside program.
#[derive(Clone, Copy, Debug)]
pub struct Tool {
    program: &'static str,
    source: &'static str,
}

macro_rules! tools {
    ($($name:ident = $program:literal from $source:literal;)*) => {$(
        #[doc = concat!("`", $program, "`")]
        pub const $name: Tool = Tool { program: $program, source: $source };
    )*};
}

tools! {
    BASH = "bash" from "the Debian package bash";
    CARGO_DENY = "cargo-deny" from "the crate or conda-forge package cargo-deny";
    CLANG = "clang-22" from "the Debian package clang-22";
    CLINFO = "clinfo" from "the Debian package clinfo";
    CLANG_16 = "clang-16" from "the Debian package clang-16";
    CLANG_19 = "clang-19" from "the Debian package clang-19";
    CLANG_CXX = "clang++-22" from "the Debian package clang-22";
    CMAKE = "cmake" from "the Debian packages cmake and make";
    CSMITH = "csmith" from "the Debian packages csmith and libcsmith-dev";
    GDB = "gdb" from "the Debian package gdb";
    GIT = "git" from "the Debian package git";
    LLC = "llc-22" from "the Debian package llvm-22";
    LLD = "ld.lld-22" from "the Debian package lld-22";
    LLI = "lli-22" from "the Debian package llvm-22-runtime";
    LLVM_AS = "llvm-as-22" from "the Debian package llvm-22";
    LLVM_LINK = "llvm-link-22" from "the Debian package llvm-22";
    LLVM_MCA = "llvm-mca-22" from "the Debian package llvm-22";
    LLVM_SIZE = "llvm-size-22" from "the Debian package llvm-22";
    MYPY = "mypy" from "the PyPI package mypy";
    OCLGRIND = "oclgrind" from "the Debian packages oclgrind and ocl-icd-opencl-dev";
    OPT = "opt-22" from "the Debian package llvm-22";
    PYTHON = "python3" from "the Debian package python3";
    QEMU_AARCH64 = "qemu-aarch64" from "the Debian package qemu-user";
    QEMU_ARM = "qemu-arm" from "the Debian package qemu-user";
    QEMU_HEXAGON = "qemu-hexagon" from "the Debian package qemu-user";
    QEMU_RISCV64 = "qemu-riscv64" from "the Debian package qemu-user";
    QEMU_X86_64 = "qemu-x86_64" from "the Debian package qemu-user";
    RUFF = "ruff" from "the PyPI package ruff";
    RUSTC = "rustc" from "Rust";
    RUSTUP = "rustup" from "rustup";
    SHELLCHECK = "shellcheck" from "the Debian package shellcheck";
    TAR = "tar" from "the Debian package tar";
    TASKSET = "taskset" from "the Debian package util-linux";
    VALGRIND = "valgrind" from "the Debian package valgrind";
    Z3 = "z3" from "the Debian package z3";
}

impl Tool {
    /// Where the program is on `PATH`. A missing one is an error that names its package.
    pub fn path(self) -> Result<PathBuf> {
        which::which(self.program)
            .with_context(|| format!("`{}` is not on PATH; install {}", self.program, self.source))
    }

    /// A command that runs the program.
    pub fn command(self) -> Result<Command> {
        self.path().map(Command::new)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_missing_tool_names_its_package() {
        let tool = Tool { program: "no-such-program", source: "the Debian package absent" };
        let message = tool.command().unwrap_err().to_string();
        assert_eq!(message, "`no-such-program` is not on PATH; install the Debian package absent");
    }
}
