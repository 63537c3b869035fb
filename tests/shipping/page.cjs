// Opens an HTML report in Chromium, presses each copy button, and prints what a reader got, as JSON.
'use strict';

const { pathToFileURL } = require('node:url');
const { chromium } = require('../tools/node_modules/playwright');

async function main() {
  const [executablePath, file] = process.argv.slice(2);
  const browser = await chromium.launch({ executablePath });
  try {
    const page = await browser.newPage({ permissions: ['clipboard-read', 'clipboard-write'] });
    /** @type {string[]} */
    const events = [];
    page.on('request', (request) => request.isNavigationRequest() || events.push(request.url()));
    page.on('console', (message) => events.push(message.text()));
    page.on('pageerror', (error) => events.push(error.message));
    await page.goto(pathToFileURL(file).href);

    const copied = [];
    for (const button of await page.locator('button').all()) {
      await button.click();
      await button.getByText('Copied').waitFor();
      copied.push(await page.evaluate('navigator.clipboard.readText()'));
    }
    const rows = await page.locator('tr').all();
    const timelines = await page.locator('.timeline').evaluateAll((all) =>
      all.map((timeline) => {
        const [passing, failing] = [...timeline.children].map((lane) => lane.getBoundingClientRect());
        const steps = [...timeline.querySelectorAll('li span')];
        return {
          sideBySide: passing.top === failing.top && passing.right <= failing.left,
          steps: steps.map((step) => step.textContent),
          bars: steps.map((step) => Math.round((10 * (step.querySelector('i')?.clientWidth ?? 0)) / step.clientWidth)),
        };
      }),
    );
    const seen = {
      timelines,
      events,
      copied,
      grid: await Promise.all(rows.map((row) => row.locator('th, td').allTextContents())),
      titles: await page.locator('h3 span').allTextContents(),
      text: await page.locator('main').textContent(),
      foreign: await page.locator('img, main script, a:not([href^="#"])').count(),
    };
    console.log(JSON.stringify(seen));
  } finally {
    await browser.close();
  }
}

main();
