#pragma once

#include "audio/clips.hpp"
#include "senses/sensations.hpp"

#include <AL/al.h>

namespace lpl::audio {

using namespace senses;

struct Sound {
    /// A Sensation's name.
    std::string on;
    Clip clip;
    float gain = 1;
    /// When voices run out, a higher one wins, and among equals the louder.
    int priority = 0;
    /// Whether the sound moves with its entity. Otherwise it stays where it began.
    bool follows = true;
};

[[nodiscard]] std::vector<Sound> usual_sounds();

struct SoundscapeSettings {
    /// Of several sounds for one name, the first is played.
    std::vector<Sound> sounds = usual_sounds();
    size_t voices = 32;
    float volume = 1;
    /// Where the ears are while there is no avatar. They face +z.
    dvec3 listener{0, 1.6, 0};
};

/// Plays sensations from where they are, in the thread's OpenAL context.
class Soundscape {
public:
    /// The settings must outlive it.
    explicit Soundscape(const SoundscapeSettings& settings);
    Soundscape(const Soundscape&) = delete;
    ~Soundscape();

    /// Moves the ears and the voices, and starts new ones. Gives how many were dropped or cut short for lack
    /// of a voice.
    size_t update(const lpl_picture& picture, std::span<const Sensation> sensations);

private:
    struct Voice {
        ALuint source = 0;
        /// Null while it is free.
        const Sound* sound = nullptr;
        uint64_t entity = 0;
        /// With none, it is heard inside the head.
        std::optional<dvec3> place{};
        vec3 velocity{};
        float gain = 0;
    };

    void listen(const lpl_picture& picture);
    /// How many solid boxes are in the way.
    [[nodiscard]] int walls_before(const Voice& voice) const;
    [[nodiscard]] std::pair<int, float> rank_of(const Voice& voice) const;
    void position(Voice& voice, const lpl_picture& picture) const;
    /// False if some sound had to give way.
    bool start(const Sensation& sensation, const lpl_picture& picture);

    const SoundscapeSettings& settings_;
    std::vector<ALuint> buffers_;
    std::vector<Voice> voices_;
    ALuint muffler_ = 0;
    dvec3 ears_{};
    /// The entities of the current picture that muffle sound.
    std::vector<const lpl_entity*> walls_;
};

} // namespace lpl::audio
