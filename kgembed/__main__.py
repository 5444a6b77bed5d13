"""For `torchrun --nproc-per-node N -m kgembed train ...`."""

from kgembed.cli import cli

if __name__ == "__main__":
    cli(prog_name="kgembed")
