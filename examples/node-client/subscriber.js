// Prints a line for each job that fails or is rejected.
import {PubSub} from '@google-cloud/pubsub';

// Locally, these options spare a search for credentials.
const local = Boolean(process.env.PUBSUB_EMULATOR_HOST);
if (local) process.env.METADATA_SERVER_DETECTION = 'none';
const pubsub = new PubSub({
  projectId: process.env.CHUTE_PROJECT,
  ...(local && {emulatorMode: true, clientOptions: {universeDomain: 'googleapis.com'}}),
});

const subscription = pubsub.topic('chute-completions').subscription('chute-completions-node');
// In a deployment, Terraform makes the subscription.
if (local && !(await subscription.exists())[0]) {
  await subscription.create({filter: 'attributes.state = "Failed" OR attributes.state = "Rejected"'});
}

subscription.on('message', (message) => {
  const job = JSON.parse(message.data);
  // Store ce-id with what you do here, and skip an event whose ce-id you have.
  console.log(`${job.id} ${job.reason}: ${job.message} (event ${message.attributes['ce-id']})`);
  message.ack();
});
console.log('listening');
