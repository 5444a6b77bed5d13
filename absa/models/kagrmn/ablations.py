"""Which of KaGRMN-DSG's parts each ablation keeps."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Components:
    """The parts of KaGRMN-DSG."""

    description_attention: bool = True  # A2D
    self_attention: bool = True
    convolution: bool = True  # with `relations`, DSG-Net
    relations: bool = True
    context_attention: bool = True  # A2C
    cell_gate: str = "vector"  # AdaKI
    final_gate: str | None = "scalar"  # KI


COMPONENTS = {
    "m0": Components(),
    "m1": Components(),  # with the aspect's text for its description
    "m2": Components(convolution=False, relations=False, final_gate=None, context_attention=False),
    "m3": Components(convolution=False, relations=False),
    "m4": Components(convolution=False),
    "m5": Components(relations=False),
    "m6": Components(final_gate=None),
    "m7": Components(context_attention=False),
    "m8": Components(description_attention=False),
    "m9": Components(self_attention=False),
    "m10": Components(final_gate="vector"),
    "m11": Components(cell_gate="scalar"),
    "m12": Components(cell_gate="scalar", final_gate="vector"),
}
