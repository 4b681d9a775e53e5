//! Functions and written types: all that needs no inference.

use super::check::{Binding, Checker};
use super::infer::{Access, Form, Ty};
use super::{MAX_ARRAY_LENGTH, Scope, mistake, unsupported};
use crate::lang::{FunctionId, Program, Type, did_you_mean};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeMap;
use std::rc::Rc;
use strum::VariantArray;
use syn::{Result, Stmt};

/// A function whose body may not have been checked yet.
pub struct Declared<'a> {
    pub name: String,
    pub params: Vec<Binding>,
    /// Open for an entry function that may give any scalar.
    pub result: Option<Form>,
    pub body: &'a [Stmt],
    /// Where to report a body that gives nothing.
    pub end: proc_macro2::Span,
    pub shelf: Option<ShelfId>,
}

#[derive(Clone, Copy)]
pub struct ShelfId(usize);

/// The functions that one block declares.
struct Shelf {
    outer: Option<ShelfId>,
    functions: BTreeMap<String, FunctionId>,
}

pub struct Items<'a> {
    aliases: &'a [(String, Type)],
    pub functions: Vec<Rc<Declared<'a>>>,
    shelves: Vec<Shelf>,
    /// By the address of a block's statements, so that the second pass declares nothing anew.
    blocks: FxHashMap<*const Stmt, ShelfId>,
    names: FxHashSet<String>,
}

pub fn program(body: &[Stmt], scope: &Scope) -> std::result::Result<Program, Vec<syn::Error>> {
    let input = |(name, ty): &(String, Type)| Binding {
        name: name.clone(),
        form: (*ty).into(),
        access: Access::Read,
    };
    let entry = Declared {
        name: Program::ENTRY_NAME.into(),
        params: scope.inputs.iter().map(input).collect(),
        result: scope.expected.map(Form::from),
        body,
        end: proc_macro2::Span::call_site(),
        shelf: None,
    };
    let mut items = Items {
        aliases: scope.aliases,
        names: FxHashSet::from_iter([entry.name.clone()]),
        functions: vec![Rc::new(entry)],
        shelves: Vec::new(),
        blocks: FxHashMap::default(),
    };
    let (mut functions, mut errors) = (Vec::new(), Vec::new());
    while let Some(declared) = items.functions.get(functions.len() + errors.len()).cloned() {
        match Checker::function(&mut items, &declared) {
            Ok(function) => functions.push(function),
            Err(error) => errors.push(error),
        }
    }
    if errors.is_empty() { Ok(Program { functions }) } else { Err(errors) }
}

impl<'a> Items<'a> {
    /// Declares a block's functions, and gives the innermost shelf for the code in that block.
    pub fn enter(&mut self, block: &'a [Stmt], outer: Option<ShelfId>) -> Result<Option<ShelfId>> {
        let function = |statement: &'a Stmt| match statement {
            Stmt::Item(syn::Item::Fn(function)) => Some(function),
            _ => None,
        };
        if block.iter().find_map(function).is_none() {
            return Ok(outer);
        }
        if let Some(&shelf) = self.blocks.get(&block.as_ptr()) {
            return Ok(Some(shelf));
        }
        let shelf = ShelfId(self.shelves.len());
        let (mut functions, mut declared) = (BTreeMap::new(), Vec::new());
        for item in block.iter().filter_map(function) {
            let name = &item.sig.ident;
            let id = FunctionId(self.functions.len() + declared.len());
            if functions.insert(name.to_string(), id).is_some() {
                return mistake(name, format!("the function `{name}` is defined twice"));
            }
            declared.push(Rc::new(self.declare(item, id, shelf)?));
        }
        self.functions.extend(declared);
        self.shelves.push(Shelf { outer, functions });
        self.blocks.insert(block.as_ptr(), shelf);
        Ok(Some(shelf))
    }

    fn declare(
        &mut self,
        item: &'a syn::ItemFn,
        id: FunctionId,
        shelf: ShelfId,
    ) -> Result<Declared<'a>> {
        let signature = &item.sig;
        if let Some(attribute) = item.attrs.iter().find(|it| !it.path().is_ident("doc")) {
            return unsupported(attribute, "attributes");
        }
        if !signature.generics.params.is_empty() {
            return unsupported(
                &signature.generics,
                "generic functions; a test's `for` names types",
            );
        }
        if signature.asyncness.is_some() || signature.variadic.is_some() {
            return unsupported(signature, "such kind of function");
        }
        let (mut params, mut seen) = (Vec::new(), FxHashSet::default());
        for param in &signature.inputs {
            let syn::FnArg::Typed(param) = param else { return unsupported(param, "`self`") };
            let (name, access) = pattern(&param.pat)?;
            if name != "_" && !seen.insert(name.clone()) {
                return mistake(&param.pat, format!("two parameters are named `{name}`"));
            }
            params.push(Binding { name, form: self.form(&param.ty)?, access });
        }
        let result = match &signature.output {
            syn::ReturnType::Default => Form::Unit,
            syn::ReturnType::Type(_, ty) => match self.form(ty)? {
                Form::Slice(..) => return mistake(ty, "a function cannot return a slice"),
                form => form,
            },
        };
        let mut name = signature.ident.to_string();
        // Printing moves every function to the top, where it would hide a built-in one.
        while matches!(&*name, "bits_of" | "convert") || !self.names.insert(name.clone()) {
            name = format!("{name}_{}", id.0);
        }
        let (body, end) = (&item.block.stmts, item.block.brace_token.span.close());
        Ok(Declared { name, params, result: Some(result), body, end, shelf: Some(shelf) })
    }

    /// The functions in reach, innermost block first.
    pub fn visible(
        &self,
        shelf: Option<ShelfId>,
    ) -> impl Iterator<Item = &BTreeMap<String, FunctionId>> {
        std::iter::successors(shelf, |id| self.shelves[id.0].outer)
            .map(|id| &self.shelves[id.0].functions)
    }

    pub fn named_type(&self, ident: &syn::Ident) -> Result<Type> {
        let name = ident.to_string();
        let alias = self.aliases.iter().find(|(alias, _)| *alias == name).map(|&(_, ty)| ty);
        if let Some(ty) = alias.or_else(|| name.parse().ok()) {
            return Ok(ty);
        }
        let built_in = Type::VARIANTS.iter().map(|&ty| -> &str { ty.into() });
        let aliases = self.aliases.iter().map(|(alias, _)| alias.as_str());
        let hint = did_you_mean(&name, aliases.chain(built_in).chain(["usize", "isize"]));
        mistake(ident, format!("unknown type `{name}`{hint}"))
    }

    pub fn scalar_type(&self, ty: &syn::Type) -> Result<Type> {
        match ty {
            syn::Type::Paren(inner) => self.scalar_type(&inner.elem),
            syn::Type::Path(syn::TypePath { qself: None, path })
                if let Some(name) = path.get_ident() =>
            {
                self.named_type(name)
            }
            _ => mistake(ty, "expected `bool`, an integer type or a float type"),
        }
    }

    pub fn form(&self, ty: &syn::Type) -> Result<Form> {
        let element = |ty| self.scalar_type(ty).map(Ty::Known);
        Ok(match ty {
            syn::Type::Tuple(tuple) if tuple.elems.is_empty() => Form::Unit,
            syn::Type::Array(array) => Form::Array(element(&array.elem)?, length(&array.len)?),
            syn::Type::Reference(reference) => match &*reference.elem {
                syn::Type::Slice(syn::TypeSlice { elem, .. })
                | syn::Type::Array(syn::TypeArray { elem, .. }) => {
                    Form::Slice(element(elem)?, access(reference.mutability))
                }
                _ => return unsupported(ty, "references but those to arrays and slices"),
            },
            _ => Form::Scalar(element(ty)?),
        })
    }
}

pub fn access(mutability: Option<syn::Token![mut]>) -> Access {
    if mutability.is_some() { Access::Write } else { Access::Read }
}

pub fn pattern(pattern: &syn::Pat) -> Result<(String, Access)> {
    match pattern {
        syn::Pat::Ident(name) if name.by_ref.is_none() && name.subpat.is_none() => {
            Ok((name.ident.to_string(), access(name.mutability)))
        }
        syn::Pat::Wild(_) => Ok(("_".into(), Access::Read)),
        _ => unsupported(pattern, "patterns; bind one name"),
    }
}

/// The `N` of `[T; N]` or `[x; N]`.
pub fn length(expr: &syn::Expr) -> Result<u32> {
    match expr {
        syn::Expr::Lit(syn::ExprLit { lit: syn::Lit::Int(literal), .. }) => {
            bounded_length(literal.base10_parse().unwrap_or(usize::MAX), expr)
        }
        _ => mistake(expr, "the length of an array must be an integer literal"),
    }
}

pub fn bounded_length(length: usize, at: &impl syn::spanned::Spanned) -> Result<u32> {
    match u32::try_from(length) {
        Ok(length @ ..=MAX_ARRAY_LENGTH) => Ok(length),
        _ => mistake(at, format!("the array is longer than the limit of {MAX_ARRAY_LENGTH}")),
    }
}
