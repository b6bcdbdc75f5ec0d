#pragma once

#include "core/bytes.hpp"
#include "world/hash.hpp"

#include <string>

namespace lpl {

/// Which game plugins have had their first tick in this world, and so have run `start`. A plugin may be added
/// to a world that is old already.
class Starts {
public:
    /// Gives the index for start(). Call it before the first step or load.
    size_t declare(std::string game) {
        games_.push_back({std::move(game)});
        return games_.size() - 1;
    }
    /// Marks the game as started. True if it had not started before.
    bool start(size_t game) { return !std::exchange(games_[game].started, true); }

    [[nodiscard]] uint64_t hash() const {
        uint64_t sum = 0;
        for (const auto& [name, started] : games_) {
            sum += started ? hash_text(name) : 0;
        }
        return sum;
    }
    void save(ByteWriter& out) const {
        for (const auto& [name, started] : games_) {
            if (started) {
                out.list(name);
            }
        }
    }
    /// A game that is not loaded is forgotten, as its state is.
    void restore(ByteReader& in) {
        std::ranges::for_each(games_, [](Game& game) { game.started = false; });
        while (!in.at_end()) {
            if (const auto game = std::ranges::find(games_, in.text(), &Game::name); game != games_.end()) {
                game->started = true;
            }
        }
    }

private:
    struct Game {
        std::string name;
        bool started = false;
    };

    std::vector<Game> games_;
};

} // namespace lpl
