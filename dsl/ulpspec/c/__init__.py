"""The semantics of a C statement: type checking, lowering to the function IR, and evaluation.

The same function predicts Clang's IR and gives the results that a program must produce.
"""
