fn main() {
    print!("{}", std::env::consts::ARCH);
}
