#pragma once

#include "core/maths/random.hpp"

#include <functional>
#include <string>

namespace lpl::test {

/// Lies between SQLite and the real files for as long as it lives, and knows which writes have been synced.
/// One thread at a time may use it.
class SimulatedDisk {
public:
    SimulatedDisk();
    SimulatedDisk(const SimulatedDisk&) = delete;
    ~SimulatedDisk();

    /// Writes into another folder what a loss of power would leave of the files of this one: what was synced,
    /// and of each sector written since, by chance, the old bytes or the new.
    static void cut_power(const std::string& from, const std::string& to, Random& random);

    /// No file can grow.
    bool full = false;
    /// Called before each write and each sync.
    std::function<void()> before_each;
};

} // namespace lpl::test
