#include "audio/soundscape.hpp"

#include <AL/alext.h>
#include <AL/efx.h>

#include <cmath>

namespace lpl::audio {
namespace {

// Within this a sound has its full gain, and beyond it falls as the inverse of the distance.
constexpr float near_m = 2;
constexpr float least_audible = 0.002F;
// The gain through each wall: of the whole sound, and then of its high frequencies.
constexpr float through_wall = 0.5F;
constexpr float highs_through_wall = 0.06F;
constexpr int most_walls = 3;
// Lamp posts and barrels hide nothing from the ear.
constexpr float least_wall_m2 = 1.5F;

bool is_wall(const lpl_entity& entity) {
    const vec3 size = to_vec3(entity.half_size) * 2.0F;
    return (entity.flags & (LPL_ENTITY_TRIGGER | LPL_ENTITY_AVATAR)) == 0 &&
           std::max({size.x * size.y, size.y * size.z, size.x * size.z}) >= least_wall_m2;
}

} // namespace

std::vector<Sound> usual_sounds() {
    const auto sound = [](const char* name, float gain, int priority, bool follows = true) {
        return Sound{name, synthesise(name), gain, priority, follows};
    };
    return {sound("step", 0.3F, 0), sound("impact", 1, 1),    sound("landing", 1, 2),
            sound("shot", 0.8F, 3), sound("damage", 0.8F, 3), sound("blast", 1, 4, false)};
}

Soundscape::Soundscape(const SoundscapeSettings& settings)
    : settings_(settings), buffers_(settings.sounds.size()), voices_(settings.voices) {
    alDistanceModel(AL_INVERSE_DISTANCE_CLAMPED);
    alListenerf(AL_GAIN, settings.volume);
    alGenBuffers(static_cast<ALsizei>(buffers_.size()), buffers_.data());
    for (size_t index = 0; index < buffers_.size(); ++index) {
        const Clip& clip = settings.sounds[index].clip;
        alBufferData(buffers_[index], AL_FORMAT_MONO_FLOAT32, clip.samples.data(),
                     static_cast<ALsizei>(clip.samples.size() * sizeof(float)), clip.rate);
    }
    for (Voice& voice : voices_) {
        alGenSources(1, &voice.source);
        alSourcef(voice.source, AL_REFERENCE_DISTANCE, near_m);
    }
    alGenFilters(1, &muffler_);
    alFilteri(muffler_, AL_FILTER_TYPE, AL_FILTER_LOWPASS);
}

Soundscape::~Soundscape() {
    for (const Voice& voice : voices_) {
        alDeleteSources(1, &voice.source);
    }
    alDeleteBuffers(static_cast<ALsizei>(buffers_.size()), buffers_.data());
    alDeleteFilters(1, &muffler_);
}

// OpenAL's listener stays at its origin, since a float cannot hold a far place.
void Soundscape::listen(const lpl_picture& picture) {
    const lpl_entity* avatar = find_entity(picture, picture.avatar);
    ears_ = avatar != nullptr ? position_of(*avatar) + dvec3(0, avatar->half_size[1] * 2 / 3, 0)
                              : settings_.listener;
    const vec3 ahead_and_up[] = {avatar != nullptr ? heading_of(*avatar) : vec3(0, 0, 1), {0, 1, 0}};
    alListenerfv(AL_ORIENTATION, &ahead_and_up[0].x);
    const vec3 velocity = avatar != nullptr ? to_vec3(avatar->velocity) : vec3(0);
    alListenerfv(AL_VELOCITY, &velocity.x);
    walls_.clear();
    for (size_t index = 0; index < picture.entity_count; ++index) {
        if (const lpl_entity* entity = lpl_picture_entity(&picture, index); is_wall(*entity)) {
            walls_.push_back(entity);
        }
    }
}

int Soundscape::walls_before(const Voice& voice) const {
    // A step is on a floor, and a blast on a wall's face.
    constexpr float skin_m = 0.1F;
    const vec3 way = voice.place.value_or(ears_) - ears_;
    int count = 0;
    for (auto wall = walls_.begin(); wall != walls_.end() && count < most_walls && length(way) > skin_m;
         ++wall) {
        const vec3 half = to_vec3((*wall)->half_size);
        const auto entry = enter_unit_box({vec3(ears_ - position_of(**wall)) / half, way / half});
        count += (*wall)->id != voice.entity && entry && entry->distance > 0 &&
                         entry->distance < 1 - skin_m / length(way)
                     ? 1
                     : 0;
    }
    return count;
}

std::pair<int, float> Soundscape::rank_of(const Voice& voice) const {
    if (voice.sound == nullptr) {
        return {INT32_MIN, 0};
    }
    return {voice.sound->priority,
            voice.gain * near_m /
                std::max(near_m, static_cast<float>(distance(voice.place.value_or(ears_), ears_)))};
}

void Soundscape::position(Voice& voice, const lpl_picture& picture) const {
    if (const lpl_entity* entity = voice.sound->follows ? find_entity(picture, voice.entity) : nullptr) {
        voice.place = position_of(*entity);
        voice.velocity = to_vec3(entity->velocity);
    }
    const vec3 place = voice.place.value_or(ears_) - ears_;
    alSourcefv(voice.source, AL_POSITION, &place.x);
    alSourcefv(voice.source, AL_VELOCITY, &voice.velocity.x);
    const auto walls = static_cast<float>(walls_before(voice));
    alFilterf(muffler_, AL_LOWPASS_GAIN, std::pow(through_wall, walls));
    alFilterf(muffler_, AL_LOWPASS_GAINHF, std::pow(highs_through_wall, walls));
    alSourcei(voice.source, AL_DIRECT_FILTER, static_cast<ALint>(muffler_));
}

bool Soundscape::start(const Sensation& sensation, const lpl_picture& picture) {
    const auto sound = std::ranges::find(settings_.sounds, sensation.name, &Sound::on);
    if (sound == settings_.sounds.end()) {
        return true;
    }
    Voice wanted{.sound = &*sound,
                 .entity = sensation.entity,
                 .place = sensation.place,
                 .gain = sound->gain * sensation.strength};
    if (const lpl_entity* entity = sound->follows ? find_entity(picture, wanted.entity) : nullptr) {
        wanted.place = position_of(*entity);
    }
    if (rank_of(wanted).second < least_audible) {
        return true;
    }
    Voice& weakest =
        *std::ranges::min_element(voices_, {}, [&](const Voice& voice) { return rank_of(voice); });
    const bool had_room = weakest.sound == nullptr;
    if (rank_of(weakest) < rank_of(wanted)) {
        wanted.source = weakest.source;
        weakest = wanted;
        alSourceStop(weakest.source);
        alSourcei(weakest.source, AL_BUFFER,
                  static_cast<ALint>(buffers_[static_cast<size_t>(sound - settings_.sounds.begin())]));
        alSourcef(weakest.source, AL_GAIN, weakest.gain);
        position(weakest, picture);
        alSourcePlay(weakest.source);
    }
    return had_room;
}

size_t Soundscape::update(const lpl_picture& picture, std::span<const Sensation> sensations) {
    // A card's thread must not hear half of the changes.
    alDeferUpdatesSOFT();
    listen(picture);
    for (Voice& voice : voices_) {
        ALint state = AL_STOPPED;
        alGetSourcei(voice.source, AL_SOURCE_STATE, &state);
        voice.sound = state == AL_PLAYING ? voice.sound : nullptr;
        if (voice.sound != nullptr) {
            position(voice, picture);
        }
    }
    size_t dropped = 0;
    for (const Sensation& sensation : sensations) {
        dropped += start(sensation, picture) ? 0 : 1;
    }
    alProcessUpdatesSOFT();
    return dropped;
}

} // namespace lpl::audio
