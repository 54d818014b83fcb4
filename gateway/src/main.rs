//! The `tower` binary.

fn main() -> std::process::ExitCode {
    tower_gateway::cli::main()
}
