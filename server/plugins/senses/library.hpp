#pragma once

#include "kit/result.hpp"

#include <span>

namespace lpl::senses {

using namespace kit;
// Named here, so that they are not ambiguous in a program that also has lpl::fail and lpl::Result.
using kit::fail;
using kit::Result;

/// Loads a shared library that has no package, and so cannot be linked. The library is never unloaded, since
/// it may have threads.
class Library {
public:
    /// With no `path` it tries the usual names.
    Library(const std::string& path, std::span<const char* const> usual_names);

    /// Does nothing after a failure.
    template <class Function>
    void bind(Function*& function, const char* name) {
        function = reinterpret_cast<Function*>(find(name));
    }

    /// The error of the loading, or of the first function that was missing. Empty if there was none.
    [[nodiscard]] const std::string& failure() const { return failure_; }

private:
    void* find(const char* name);

    void* handle_ = nullptr;
    std::string failure_;
};

} // namespace lpl::senses
