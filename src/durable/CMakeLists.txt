# The library follows its headers.
