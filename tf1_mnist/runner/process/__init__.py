"""The program's process and its subprocesses: launch, signals and the installer guard."""
