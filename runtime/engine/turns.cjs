// Numbers the turns of the event loop in which a site is active, to tell an operation from a chain of microtasks.
'use strict';

/** @type {(host: Pick<import('./types').Host, 'drain'>) => import('./types').Turns} */
const createTurns = (host) => {
  let turn = 0;
  let draining = false;
  let resumes = 0;
  let resumedTurn = -1;

  const activeTurn = () => {
    if (!draining) {
      draining = true;
      host.drain(() => {
        draining = false;
        turn++;
      });
    }
    return turn;
  };

  return {
    now: () => ({ turn: activeTurn(), resumes }),
    resumed: () => {
      resumedTurn = activeTurn();
      resumes++;
    },
    isSameTurn: (moment) => moment.turn === turn,
    justResumed: (moment) => resumedTurn === turn && resumes !== moment.resumes,
  };
};

module.exports = { createTurns };
