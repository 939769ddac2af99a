// An editor that saves when the typing pauses, and redraws at a limited rate. It runs in virtual time.

#include <cstdio>

#include <horolog/patterns.hpp>
#include <horolog/sim.hpp>

using namespace std::chrono_literals;

struct Editor {
  explicit Editor(horolog::Scheduler& scheduler)
      : autosave(scheduler, 500ms, [this] { ++saves; }), redraw(scheduler, 100ms, [this] { ++draws; }) {}

  void on_key() {
    autosave.trigger();
    redraw.trigger();
  }

  int saves = 0;
  int draws = 0;
  horolog::Debounce autosave;  // last, so that they are destroyed before what their callbacks use
  horolog::Throttle redraw;
};

int main() {
  horolog::Sim sim;
  Editor editor(sim);
  for (int key = 0; key < 50; ++key) {
    editor.on_key();
    sim.advance(20ms);
  }
  sim.run();

  std::printf("50 keys: %d save, %d draws\n", editor.saves, editor.draws);
  return editor.saves == 1 && editor.draws == 11 ? 0 : 1;
}
