/// ```
/// assert_eq!(derive::same!(1), 1);
/// ```
#[proc_macro]
pub fn same(tokens: proc_macro::TokenStream) -> proc_macro::TokenStream {
    tokens
}

#[test]
fn runs_on_the_host() {}
