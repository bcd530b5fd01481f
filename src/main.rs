fn main() -> std::process::ExitCode {
    headroom::main()
}
