// Visibility of symbols.
#pragma once

/// Marks what the shared library exports. Everything else is hidden.
#ifdef _WIN32
#define DARKLING_API
#else
#define DARKLING_API __attribute__((visibility("default")))
#endif
