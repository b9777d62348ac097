"""C++ codelets: stand-ins for the Poplar headers, the build, and tracing."""
