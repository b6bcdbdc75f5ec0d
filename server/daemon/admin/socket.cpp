#include "daemon/admin/socket.hpp"

#include "core/check.hpp"
#include "core/host/clock.hpp"

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

namespace lpl {
namespace {

constexpr uint64_t client_timeout_ns = 5 * ns_per_second;
// The most that one client is sent in a tick.
constexpr size_t piece_bytes = size_t{64} << 10;

static_assert(AdminSocket::max_path_bytes + 1 == sizeof sockaddr_un::sun_path);

// Calls bind() or connect(), and gives the errno or 0.
int use_path(int (*call)(int, const sockaddr*, socklen_t), const Descriptor& socket,
             const std::string& path) {
    sockaddr_un address{};
    address.sun_family = AF_UNIX;
    if (path.size() > AdminSocket::max_path_bytes) {
        return ENAMETOOLONG;
    }
    path.copy(address.sun_path, path.size());
    return call(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0 ? 0 : errno;
}

Descriptor new_socket(int flags) {
    return Descriptor(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | flags, 0));
}

bool has_hung_up(const Descriptor& socket) {
    pollfd events{socket.get(), 0, 0};
    return poll(&events, 1, 0) > 0;
}

} // namespace

Result<std::unique_ptr<AdminSocket>> AdminSocket::open(const std::string& path) {
    if (struct stat status{}; lstat(path.c_str(), &status) == 0) {
        if (!S_ISSOCK(status.st_mode)) {
            return fail("admin.socket '{}' is a file of another kind, and is left as it is", path);
        }
        if (use_path(connect, new_socket(SOCK_NONBLOCK), path) != ECONNREFUSED) {
            return fail("admin.socket '{}' is in use (give each daemon its own)", path);
        }
        unlink(path.c_str());
    }
    Descriptor listener = new_socket(SOCK_NONBLOCK);
    // The file takes the socket's mode, so there is no moment at which others could connect.
    int error = fchmod(listener.get(), 0600) == 0 ? use_path(bind, listener, path) : errno;
    if (error == 0 && listen(listener.get(), SOMAXCONN) != 0) {
        error = errno;
    }
    if (error != 0) {
        return fail("cannot listen on admin.socket '{}': {}", path, std::strerror(error));
    }
    return std::unique_ptr<AdminSocket>(new AdminSocket(path, std::move(listener)));
}

AdminSocket::~AdminSocket() {
    unlink(path_.c_str());
}

bool AdminSocket::receive(Client& client) {
    for (;;) {
        char buffer[1024];
        const ssize_t count = recv(client.socket.get(), buffer, sizeof buffer, 0);
        if (count < 0) {
            return errno == EAGAIN;
        }
        if (count == 0) {
            break;
        }
        if (client.received.append(buffer, static_cast<size_t>(count)).size() > max_request_bytes) {
            return false;
        }
    }
    std::vector<std::string> words;
    for (size_t first = 0, end = 0; (end = client.received.find('\0', first)) != std::string::npos;
         first = end + 1) {
        words.push_back(client.received.substr(first, end - first));
    }
    if (words.size() < 2) {
        return false;
    }
    client.json = words.front() == "json";
    client.request = {{words.begin() + 1, words.end()}};
    return true;
}

bool AdminSocket::advance(Client& client, uint64_t now_ns, FunctionRef<AdminAnswer(AdminRequest&)> answer) {
    if (!client.request && !receive(client)) {
        return false;
    }
    if (client.request && !client.text) {
        AdminRequest& request = *client.request;
        AdminAnswer given = request.later ? request.later() : answer(request);
        if (!given) {
            return !has_hung_up(client.socket);
        }
        client.text = writer_.run([result = std::move(*given), json = client.json] {
            return (result ? "ok\n" + result->to_text(json) : "error\n" + result.error().message) + '\0';
        });
        client.deadline_ns = now_ns + client_timeout_ns;
    }
    if (const std::string* text = client.text ? client.text->get() : nullptr) {
        // An answer ends in a zero byte, and its client is dropped once that has gone.
        LPL_ASSERT(client.sent_bytes < text->size());
        const std::string_view piece = std::string_view(*text).substr(client.sent_bytes, piece_bytes);
        const ssize_t sent = send(client.socket.get(), piece.data(), piece.size(), MSG_NOSIGNAL);
        if (sent > 0) {
            client.sent_bytes += static_cast<size_t>(sent);
            client.deadline_ns = now_ns + client_timeout_ns;
        }
        if (sent < 0 ? errno != EAGAIN : client.sent_bytes == text->size()) {
            return false;
        }
    }
    return now_ns < client.deadline_ns;
}

bool AdminSocket::make_room(uint64_t now_ns) {
    const auto has_asked = [](const Client& client) { return client.request.has_value(); };
    if (static_cast<size_t>(std::ranges::count_if(clients_, has_asked)) < max_clients) {
        return true;
    }
    // Silent clients may finish their requests after the limit is reached, so the two limits add up.
    LPL_ASSERT(static_cast<size_t>(std::ranges::count_if(clients_, has_asked)) <=
               max_clients + max_silent_clients);
    const auto stalled = std::ranges::min_element(clients_, {}, [](const Client& client) {
        return client.sent_bytes != 0 ? client.deadline_ns : UINT64_MAX;
    });
    // A client whose deadline is new has just read more of its answer, and so is not stalled.
    if (stalled->sent_bytes == 0 || stalled->deadline_ns == now_ns + client_timeout_ns) {
        return false;
    }
    clients_.erase(stalled);
    return true;
}

void AdminSocket::drop_oldest_if_too_many_are_silent() {
    const auto is_silent = [](const Client& client) { return !client.request; };
    if (static_cast<size_t>(std::ranges::count_if(clients_, is_silent)) > max_silent_clients) {
        clients_.erase(std::ranges::find_if(clients_, is_silent));
    }
}

void AdminSocket::serve(uint64_t now_ns, FunctionRef<AdminAnswer(AdminRequest&)> answer) {
    for (size_t index = 0; index < clients_.size();) {
        if (advance(clients_[index], now_ns, answer)) {
            ++index;
        } else {
            clients_.erase(clients_.begin() + static_cast<ptrdiff_t>(index));
        }
    }
    // So few that a client is not dropped in the tick of its connection, and that a flood cannot hold the
    // tick.
    constexpr size_t most_in_a_tick = max_silent_clients / 2;
    // accept4() makes a socket before it looks whether anyone is there.
    pollfd waiting{listener_.get(), POLLIN, 0};
    for (size_t turn = 0; turn < most_in_a_tick && poll(&waiting, 1, 0) > 0 && make_room(now_ns); ++turn) {
        Client client{Descriptor(accept4(listener_.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC)),
                      now_ns + client_timeout_ns};
        if (!client.socket) {
            break;
        }
        if (advance(client, now_ns, answer)) {
            clients_.push_back(std::move(client));
            drop_oldest_if_too_many_are_silent();
        }
    }
}

void AdminSocket::finish(uint64_t now_ns, FunctionRef<AdminAnswer(AdminRequest&)> answer) {
    serve(now_ns, answer);
    writer_.wait();
    serve(now_ns, answer);
}

namespace {

// A command such as `step` may take any time, so a second connection probes whether the daemon's loop still
// runs. The probe is an unknown command, whose refusal is answer enough. False if the daemon is silent.
bool wait_for_answer(const Descriptor& socket, const std::string& path, uint32_t timeout_seconds) {
    constexpr char question[] = "text\0ping";
    const uint64_t timeout_ns = timeout_seconds * ns_per_second;
    Descriptor probe;
    for (uint64_t heard_ns = stopwatch_ns(); timeout_ns != 0;) {
        pollfd events[] = {{socket.get(), POLLIN, 0}, {probe.get(), POLLIN, 0}};
        poll(events, 2, 250);
        if (events[0].revents != 0) {
            break;
        }
        if (char first = 0; events[1].revents != 0) {
            heard_ns = recv(probe.get(), &first, 1, 0) == 1 ? stopwatch_ns() : heard_ns;
            probe = Descriptor();
        } else if (!probe) {
            probe = new_socket(SOCK_NONBLOCK);
            if (use_path(connect, probe, path) != 0 ||
                send(probe.get(), question, sizeof question, MSG_NOSIGNAL) < 0 ||
                shutdown(probe.get(), SHUT_WR) != 0) {
                probe = Descriptor();
            }
        }
        if (stopwatch_ns() - heard_ns >= timeout_ns) {
            return false;
        }
    }
    return true;
}

} // namespace

Result<std::string> ask_daemon(const std::string& path, std::span<const std::string> words, bool json,
                               uint32_t timeout_seconds) {
    std::string request = std::string(json ? "json" : "text") + '\0';
    for (const std::string& word : words) {
        request += word + '\0';
    }
    if (request.size() > AdminSocket::max_request_bytes) {
        return fail("a command is at most {} bytes", AdminSocket::max_request_bytes);
    }
    const auto silent = [&] {
        return fail("the daemon at '{}' has not answered for {} s, and may yet carry out the command (it is "
                    "starting, stopping or hanging: see its log, or raise --timeout)",
                    path, timeout_seconds);
    };
    const Descriptor socket = new_socket(0);
    const timeval timeout{.tv_sec = timeout_seconds, .tv_usec = 0};
    for (const int option : {SO_SNDTIMEO, SO_RCVTIMEO}) {
        setsockopt(socket.get(), SOL_SOCKET, option, &timeout, sizeof timeout);
    }
    if (const int error = use_path(connect, socket, path); error == EAGAIN) {
        return silent();
    } else if (error != 0) {
        return fail("cannot reach a daemon at '{}': {} ({})", path, std::strerror(error),
                    error == EACCES ? "run this as root or as the daemon's user"
                                    : "is it running, with that admin.socket?");
    }
    std::string answer;
    if (send(socket.get(), request.data(), request.size(), MSG_NOSIGNAL) == std::ssize(request) &&
        shutdown(socket.get(), SHUT_WR) == 0) {
        if (!wait_for_answer(socket, path, timeout_seconds)) {
            return silent();
        }
        char buffer[4096];
        for (ssize_t count = 0; (count = recv(socket.get(), buffer, sizeof buffer, 0)) > 0;) {
            answer.append(buffer, static_cast<size_t>(count));
        }
    }
    if (!answer.ends_with('\0')) {
        return fail("the daemon at '{}' gave no answer, or only part of one", path);
    }
    answer.pop_back();
    const std::string body = answer.substr(answer.find('\n') + 1);
    return answer.starts_with("ok\n") ? Result<std::string>(body) : fail("{}", body);
}

} // namespace lpl
