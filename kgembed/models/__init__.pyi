from .builtin import Analogy as Analogy
