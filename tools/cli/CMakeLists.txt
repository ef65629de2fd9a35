# The profshim command.
