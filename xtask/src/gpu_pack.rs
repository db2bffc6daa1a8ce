use anyhow::Result;
pub fn build(_: &xshell::Shell) -> Result<()> {
    Ok(())
}
