"""How fast `profshim view` draws 100,000 distinct stacks, and zooms in them. viewer.mjs does the work."""
import pathlib
import subprocess


def main() -> None:
    subprocess.run(["node", str(pathlib.Path(__file__).with_suffix(".mjs"))], check=True)


if __name__ == "__main__":
    main()
