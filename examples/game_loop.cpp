// A 60 Hz game loop with a fixed step. The game's timers run on a Sim that the frames advance, so pause and
// slow motion need no code in the game. It plays the same script in virtual time and then for real.

#include <chrono>
#include <cstdio>

#include <horolog/horolog.hpp>

using namespace std::chrono_literals;

constexpr std::chrono::nanoseconds frame_time = 16'666'667ns;

// It knows nothing of frames, pauses or speed.
struct Game {
  explicit Game(horolog::Scheduler& time)
      : physics(time, frame_time, [this] { ++steps; }),
        spawner(time, 50ms, [this] { ++enemies; }),
        shield(time, 240ms, [this] { shielded = false; }) {}

  int steps = 0;
  int enemies = 0;
  bool shielded = true;
  horolog::Ticker physics;
  horolog::Ticker spawner;
  horolog::Timer shield;
};

// The player's input: 12 frames at full speed, 6 paused, then slow motion.
double speed_in(int frame) { return frame < 12 ? 1.0 : frame < 18 ? 0.0 : 0.5; }

bool play(horolog::Scheduler& display) {
  horolog::Sim game_time;
  Game game(game_time);

  horolog::Pacer pacer(display, frame_time, {.missed = horolog::Missed::burst});
  for (int frame = 0; frame < 30; ++frame) {
    pacer.wait();
    game_time.advance(frame_time * speed_in(frame));
  }

  // Half a second on the display was 18 steps, or 300 ms, in the game.
  std::printf("%d steps, %d enemies, shield %s\n", game.steps, game.enemies, game.shielded ? "up" : "down");
  return game.steps == 18 && game.enemies == 6 && !game.shielded;
}

int main() {
  horolog::Sim instant({.auto_advance = true});
  return play(instant) && play(horolog::Runtime::global()) ? 0 : 1;
}
