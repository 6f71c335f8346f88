// Visibility of symbols.
#pragma once

/// Marks what the shared library exports. Everything else is hidden.
#define DARKLING_API __attribute__((visibility("default")))
